import { freshDir, writeFiles } from '../test/support/machine.ts';
import { measuring } from '../test/support/measuring.ts';
import { startProxy } from '../test/support/proxy.ts';
import { start, succeeds, watchedEngine } from '../test/support/resource.ts';

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(work) {
  const began = performance.now();
  const result = await work();
  return { ms: performance.now() - began, result };
}

/** Runs a step as a whole process. Laying its inputs out is not part of the time. */
export function step(name, request, inputs = {}, options = {}) {
  const dir = writeFiles(freshDir(), inputs);
  return timed(() => succeeds(start(name, request, { dir, ...options })));
}

/** Runs a step again with counters attached. They cost time, so this is never a timed run. */
export async function counted(name, request, inputs, { proxy: given = undefined, ...options } = {}) {
  const [proxy, engine, probe] = [given ?? (await startProxy()), watchedEngine(), measuring()];
  Object.assign(proxy, { requests: [], mostInFlight: 0 });
  const { backend_type, backend_config } = request.source;
  const config = backend_type === 's3' ? { ...backend_config, endpoints: { s3: proxy.endpoint } } : backend_config;
  // The engine keeps the endpoint of plan time, so one proxy cannot be stopped while its plan is still to be applied.
  proxy.server.unref();
  const source = { ...request.source, backend_config: config, engine_path: engine.path };
  const { result } = await step(name, { ...request, source }, inputs, {
    ...options,
    env: { ...options.env, ...probe.env },
  });
  return {
    result,
    engines: engine.calls().length,
    requests: proxy.ours().length,
    kibRead: Math.round(proxy.ours().reduce((sum, { bytes }) => sum + bytes, 0) / 1024),
    atOnce: proxy.mostInFlight,
    ...probe.usage(),
  };
}

export function printTable(title, head, rows) {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n${title}\n\n${lines.join('\n')}`);
}
