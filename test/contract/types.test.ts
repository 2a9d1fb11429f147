// Mistakes that the type checker must refuse.
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { freshDir, project, read, writeFiles } from '../support/machine.ts';

const PRELUDE = `import type { EngineCli } from '${project}/src/engine/cli.ts';
import type { Journal } from '${project}/src/history/formats/current.ts';
import type { History } from '${project}/src/history/history.ts';
import type { Cleared, Plan } from '${project}/src/model/plan.ts';
import { reprovision } from '${project}/src/provision/provisioners/reprovision.ts';
import { runTasks } from '${project}/src/provision/tasks/run-tasks.ts';
import { apply } from '${project}/src/stages/apply/apply.ts';
import { begin } from '${project}/src/stages/attempt.ts';
import { gate } from '${project}/src/stages/gate.ts';
import { provision } from '${project}/src/stages/provision.ts';
declare const plan: Plan, cleared: Cleared, cli: EngineCli, journal: Journal, history: History, _: never;
`;
const USES = [
  'begin(PLAN, _, _)',
  "apply({ id: '', plan: PLAN, prepared: _, lease: _ })",
  "provision({ id: '', plan: PLAN, prepared: _, lease: _ })",
  "cli.apply('', PLAN)",
  'reprovision(PLAN, _, _)',
  'runTasks(PLAN, [], _)',
];
const SOUND = USES.map((use) => use.replace('PLAN', 'await gate(plan, _, _)'));
const MISTAKES = [
  ...USES.map((use) => use.replace('PLAN', 'plan')),
  "begin({ ...cleared, file: 'another' }, _, _)",
  "journal.runs[0]!.status = 'pending'",
  'journal.runs.pop()',
  'history.update(() => {})',
];

test('a change that skips the gate, or an edit of a journal outside its transitions, does not compile', async () => {
  const compilerOptions = { noUnusedLocals: false, typeRoots: [join(project, 'node_modules/@types')] };
  const dir = writeFiles(freshDir(), {
    'uses.ts': PRELUDE + [...SOUND, ...MISTAKES].join(';\n'),
    'tsconfig.json': JSON.stringify({ extends: join(project, 'tsconfig.json'), compilerOptions, include: ['uses.ts'] }),
  });
  const { stdout } = await execa('tsc', ['--project', dir], { preferLocal: true, reject: false });
  const lines = [...PRELUDE.split('\n').slice(0, -1), ...SOUND, ...MISTAKES];
  expect([...stdout.matchAll(/uses\.ts\((\d+),/g)].map(([, line]) => lines[line - 1])).toEqual(MISTAKES);
});

/** A live type, its file, and what to replace there. */
const EDITS = [
  ['Build', 'model/build.ts', 'readonly label: string;', '$& readonly added?: string;'],
  ['Picture', 'model/reach.ts', 'readonly height: number;', 'readonly height?: number;'],
  ['Summary', 'model/summary.ts', 'readonly deposed?: string;', '$& readonly added?: string;'],
  ['Task', 'options/schema-provisioning.ts', 'script: text(', "added: text('Added.'), $&"],
  ['Variable', 'model/variables.ts', 'readonly given?: string;', 'readonly given?: string | number;'],
];

test('a live type that differs from its stored type, at any depth, does not compile', async () => {
  const dir = freshDir();
  for (const name of ['src', 'tsconfig.json']) cpSync(name, join(dir, name), { recursive: true });
  symlinkSync(join(project, 'node_modules'), join(dir, 'node_modules'));
  for (const [, file, from, to] of EDITS) writeFiles(join(dir, 'src'), { [file]: read('src', file).replace(from, to) });
  const { stdout } = await execa('tsc', ['--project', dir], { preferLocal: true, reject: false });
  const lines = read('src/history/live-types.ts').split('\n');
  const refused = [...stdout.matchAll(/live-types\.ts\((\d+),/g)].map(
    ([, line]) => /Same<(\w+)/.exec(lines[line - 1])[1],
  );
  expect(refused).toEqual(EDITS.map(([type]) => type));
});
