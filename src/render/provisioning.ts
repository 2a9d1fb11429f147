import { colour } from '../concourse/log.ts';
import type { Task, TaskStep } from '../options/schema-provisioning.ts';
import type { Reprovisioned } from '../provision/provisioners/describe.ts';
import type { Host } from '../provision/tasks/resolve.ts';
import { secrets } from '../secrets/step.ts';

export interface PredictedTask {
  readonly task: Task;
  /** Absent if the hosts depend on outputs that are known only after the apply. */
  readonly due: readonly Host[] | undefined;
  readonly forced: boolean;
}

export interface PredictedProvisioning {
  /** The resources that wait for cloud-init. */
  readonly waiting: readonly string[];
  readonly reprovisioned: readonly Reprovisioned[];
  /** Those of the reprovisioned instances that are tainted. */
  readonly tainted: readonly string[];
  readonly tasks: readonly PredictedTask[];
}

/** The provisioning that will follow, for review. It gives the names in `env`, and no values. */
export function describeProvisioning({ waiting, reprovisioned, tainted, tasks }: PredictedProvisioning): string {
  const list = (title: string, items: readonly string[]): string[] =>
    items.length > 0 ? [`  ${title}`, ...items.map((item) => `    ${item}`)] : [];
  const lines = [
    ...list('Wait for cloud-init before the provisioners of:', waiting),
    ...list(
      'Run the provisioners again of:',
      reprovisioned.flatMap(({ instances, lines }) => [
        ...instances,
        ...lines.map((line) => `  ${line.replace(/\r?\n/g, '\n        ')}`),
      ]),
    ),
    ...list('Untaint, if their provisioners succeed:', tainted),
    ...tasks.flatMap(({ task, due, forced }) => {
      const marks = [forced && 'forced', task.sudo && 'with sudo'].filter(Boolean).join(', ');
      const hosts = due
        ? due.map(({ label }) => label).join(', ') || 'none, all are up to date'
        : 'known after the apply';
      return list(`Task "${task.name}"${marks && ` (${marks})`}:`, [
        `hosts due: ${hosts}`,
        ...(task.env ? [`env: ${Object.keys(task.env).join(', ')}`] : []),
        ...(task.wait_for_cloud_init ? ['wait for cloud-init'] : []),
        ...task.steps.map((step) => describeStep(step).replaceAll('\n', '\n      ')),
      ]);
    }),
  ];
  return lines.length > 0 ? secrets.mask([colour.bold('Provisioning that will follow:'), ...lines].join('\n')) : '';
}

function describeStep({ upload, script, run, local }: TaskStep): string {
  if (upload) return `upload: ${upload.from} to ${upload.to}${upload.mode ? `, mode ${upload.mode}` : ''}`;
  if (script) return `script: ${script}`;
  return `${run ? 'run' : 'local'}: ${[run ?? local].flat().join('\n').trim()}`;
}
