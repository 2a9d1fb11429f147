import { totalmem } from 'node:os';
import type { Env } from '../model/engine.ts';
import { MIB } from '../runtime/limits.ts';

/**
 * Has the engine and its providers collect garbage less often, unless the user has tuned Go's collector. With the AWS
 * provider that saves a fifth of the processor time. Near half of the container's memory, Go collects more often again.
 */
export function collectorEnv(env: Env, memory = Math.min(totalmem(), process.constrainedMemory() || Infinity)): Env {
  if (env.GOGC || env.GOMEMLIMIT) return {};
  return { GOGC: '400', GOMEMLIMIT: `${Math.floor(memory / 2 / MIB)}MiB` };
}
