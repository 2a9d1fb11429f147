// Which resources Concourse checks, and when. From 8.2 it checks far fewer.

/** Whether the periodic scan checks this resource. */
export function isPolled(server, { name, history, config }) {
  if (config.check_every === 'never') return false;
  if (!history.lastCheckSucceeded) return true;
  const gets = server.jobs.flatMap((job) => job.gets).filter(({ resource }) => resource === name);
  if (!server.isAtLeast('8.2')) return gets.length > 0;
  return gets.some(({ passed, trigger }) => passed.length === 0 && (trigger || history.versions.length === 0));
}

/** The resources that are checked before a build chooses its inputs. */
export function checkedBeforeBuild(server, job, manual) {
  const isDue = ({ resource: name, passed, trigger }) => {
    const resource = server.resource(name);
    if (resource.pinned) return false;
    if (!server.isAtLeast('8.2')) return manual;
    const overdue = resource.checkedAt !== server.clock;
    return passed.length === 0 && (manual || (!trigger && overdue));
  };
  return new Set(job.gets.filter(isDue).map(({ resource }) => resource));
}
