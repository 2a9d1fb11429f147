/** The Concourse build that made a run, or the person who made it from the command line. */
export interface Build {
  readonly label: string;
  readonly url?: string;
  /** Who started it, if Concourse says so. That needs `expose_build_created_by`, and a build that was started by hand. */
  readonly by?: string;
  /** The job, with its team, its pipeline and that pipeline's instance variables. */
  readonly job?: string;
  /** The build's number within the job, such as `12`, or `12.1` for a rerun. */
  readonly name?: string;
}

/** The same for all steps of one build, whatever their `attempts`, and for no other build. Empty outside Concourse. */
export function buildKey({ url, job, name }: Build): string {
  return [url, job, name].filter(Boolean).join(' ');
}

export function isSameBuild(a: Build, b: Build): boolean {
  return buildKey(a) !== '' && buildKey(a) === buildKey(b);
}

/** The name of the build that this one reruns. A rerun gets the versions that the original had. */
export function rerunOf({ name = '' }: Build): string | undefined {
  return /^(\d+)\.\d/.exec(name)?.[1];
}
