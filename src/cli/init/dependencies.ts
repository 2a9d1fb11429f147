// Which stacks read which, through `terraform_remote_state`.

import { placeKeys, placeValue, typeOf } from '../../backends/registry.ts';
import { log } from '../../concourse/log.ts';
import { UNKNOWN } from '../../config/expression-parts.ts';
import type { RemoteState } from './outline/outline.ts';
import type { Named } from './sources.ts';

/** By a stack's name, the names of the stacks whose states it reads. */
export type Dependencies = ReadonlyMap<string, readonly string[]>;

export function findDependencies(stacks: readonly Named[]): Dependencies {
  return new Map(
    stacks.map((stack) => {
      const read = stack.remoteStates.flatMap((remote) => {
        const found = stacks.filter((other) => mayRead(remote, other));
        if (found.length === 0) {
          log.warn(
            `In "${stack.path}", ${remote.address} cannot be matched to a stack here, so a change to that state starts no plan.`,
          );
        }
        return found.filter((other) => other !== stack).map(({ name }) => name);
      });
      return [stack.name, [...new Set(read)]];
    }),
  );
}

/** Some cycles, each as its names with the first one again at the end. Every stack that is in a cycle is in one of them. */
export function findCycles(dependencies: Dependencies): string[][] {
  const cycles: string[][] = [];
  for (const start of dependencies.keys()) {
    if (cycles.some((cycle) => cycle.includes(start))) continue;
    // A Map is iterated while it grows, which makes this a search by breadth.
    const ways = new Map([[start, [start]]]);
    for (const [name, way] of ways) {
      const next = dependencies.get(name) ?? [];
      if (next.includes(start)) {
        cycles.push([...way, start]);
        break;
      }
      for (const other of next) if (!ways.has(other)) ways.set(other, [...way, other]);
    }
  }
  return cycles;
}

/**
 * What is unknown on either side, such as the bucket of a partial block, may be anything. But the setting that tells
 * states apart must be known on both, at least in part, and something must really be the same.
 */
function mayRead(remote: RemoteState, { backend }: Named): boolean {
  if (!backend || !remote.types.some((type) => fits(type, backend.type))) return false;
  if (remote.workspaces.length > 0 && !remote.workspaces.some((name) => fits(name, 'default'))) return false;
  const { type, config } = backend;
  const [stateName] = typeOf(backend).stateName ?? [];
  const answers = placeKeys(type).map((key) => {
    const own = placeValue(type, key, config[key]);
    const given = remote.setting(key);
    const wanted = (given.length > 0 ? given : [undefined]).map((value) => placeValue(type, key, value));
    const known = wanted.filter((text) => text.replaceAll(UNKNOWN, '') !== '');
    if (own.includes(UNKNOWN)) return key === stateName ? 'differs' : 'open';
    if (known.some((text) => fits(text, own))) return config[key] === undefined ? 'open' : 'same';
    if (wanted.includes(own)) return 'open';
    // An address may come from the environment on one side only.
    const isOpen = known.length < wanted.length || own === '';
    return isOpen && key !== stateName ? 'open' : 'differs';
  });
  return answers.includes('same') && !answers.includes('differs');
}

/** Whether `text` is `pattern`, with anything in place of each UNKNOWN. */
function fits(pattern: string, text: string): boolean {
  const [first = '', ...rest] = pattern.split(UNKNOWN);
  const last = rest.pop();
  if (last === undefined || !text.startsWith(first)) return pattern === text;
  let at = first.length;
  for (const part of rest) {
    if (!text.includes(part, at)) return false;
    at = text.indexOf(part, at) + part.length;
  }
  return text.slice(at).endsWith(last);
}
