import { join } from 'node:path';
import { expect } from '@jest/globals';
import { execa } from 'execa';
import { withoutCredentials } from '../../src/backends/credentials.ts';
import { resolveSource } from '../../src/options/source.ts';
import { kept } from './emulators.ts';
import { cleanEnv, freshDir, tool, writeFiles } from './machine.ts';
import { startProxy } from './proxy.ts';
import { start } from './resource.ts';

export const fileOf = (content) => join(writeFiles(freshDir(), { file: content }), 'file');
export const withSettings = ({ source }, config = {}, env = {}) => ({
  ...source,
  backend_config: { ...source.backend_config, ...config },
  env: { ...source.env, ...env },
});
/** A server that answers by itself, and passes nothing on. */
export const standIn = async (answer, certified = undefined) => kept(await startProxy(certified, { answer }));
export const reply = (body, status = 200) => ({ status, body: typeof body === 'string' ? body : JSON.stringify(body) });

/** Runs the engine in a fresh directory, on a backend as `withoutCredentials` gives it. */
export function engineOn({ type, config, env, files }, source) {
  const backend = JSON.stringify({ terraform: { backend: { [type]: {} } } });
  const cwd = writeFiles(freshDir(), { ...files, 'backend.tf.json': backend, 'given.json': JSON.stringify(config) });
  const options = { cwd, env: { ...cleanEnv(), HOME: cwd, ...source.env, ...env }, extendEnv: false, reject: false };
  const engine = tool(source.engine === 'opentofu' ? 'tofu' : 'terraform');
  const run = (...args) => execa(engine, args, options);
  return { run, init: () => run('init', '-no-color', '-backend-config=given.json') };
}

/**
 * Expects the same of the bare engine, of the engine as it is set up for a stored plan, and of our `check`. That is
 * `expected`, from `observe`, which is asked after each and must forget what it has told. Or each fails, we with `refusal`.
 */
export async function expectAlike(source, observe, expected, refusal = undefined) {
  const given = resolveSource(source).backend;
  const forStoredPlan = withoutCredentials(given, source.env, { engine: source.engine });
  const setups =
    JSON.stringify(forStoredPlan.config) === JSON.stringify(given.config) ? { given } : { given, forStoredPlan };
  for (const [side, setup] of Object.entries(setups)) {
    const { failed, stderr } = await engineOn(setup, source).init();
    expect({ side, failure: failed && stderr, seen: observe() }).toEqual({
      side,
      failure: refusal ? expect.any(String) : false,
      seen: expected,
    });
  }
  const { code, log } = await start('check', { source: { env_name: 'prod', ...source } }).done;
  expect({ side: 'ours', failure: code !== 0 && log, seen: observe() }).toEqual({
    side: 'ours',
    failure: refusal ? expect.stringContaining(refusal) : false,
    seen: expected,
  });
}

/** The different things that `pick` finds in a server's requests since it was last asked. */
export const watching = (server, pick) => () => [
  ...new Set(server.requests.splice(0).flatMap((request) => pick(request) || [])),
];
