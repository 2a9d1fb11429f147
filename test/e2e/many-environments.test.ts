// A check with env_pattern that runs again in the same container reads only what has changed.
import { chmodSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { freshDir, read, unique } from '../support/machine.ts';
import { startProxy } from '../support/proxy.ts';
import { holding, resource, start, succeeds } from '../support/resource.ts';

let proxy: Awaited<ReturnType<typeof startProxy>>;
let applied: { state: object; journal: object };

beforeAll(async () => {
  proxy = await startProxy();
  const { apply, backend } = resource(s3());
  await apply(holding('a'));
  applied = { state: await backend.state('prod'), journal: await backend.journal('prod') };
});
afterAll(() => proxy.stop());

/** Ten environments with a history, and one that only has a state. */
async function fleet() {
  const store = s3({ endpoints: { s3: proxy.endpoint } });
  const { source, backend } = resource(store, { env_name: null, env_pattern: 'pr-*' });
  const setJournal = (name, more = {}) =>
    backend.setJournal(name, JSON.stringify({ ...applied.journal, ...more }).replaceAll('"prod"', `"${name}"`));
  const setSerial = (name, serial = applied.state.serial) => backend.setState(name, { ...applied.state, serial });
  const names = Array.from({ length: 10 }, (_, index) => `pr-${index}`);
  await Promise.all([...names.flatMap((name) => [setJournal(name), setSerial(name)]), setSerial('pr-by-hand')]);
  const check = async (TMPDIR = freshDir()) => {
    const before = proxy.ours().length;
    const { answer } = await succeeds(start('check', { source }, { env: { TMPDIR } }));
    const requests = proxy.ours().slice(before);
    const read = requests.flatMap(({ path }) => /\/(pr-[\w-]+)[/.]/.exec(path)?.[1] ?? []);
    return { answer, read: [...new Set(read)].sort(), listings: requests.filter(({ path }) => /list-type/.test(path)) };
  };
  return { backend, setJournal, setSerial, check, container: freshDir() };
}

test('only the environments that changed are read again, and the answer is that of a fresh container', async () => {
  const { backend, setJournal, setSerial, check, container } = await fleet();
  const first = await check(container);
  expect(first.read).toHaveLength(11);
  expect(await check(container)).toMatchObject({ answer: first.answer, read: [], listings: { length: 2 } });

  await setSerial('pr-1', 99);
  await setJournal('pr-2', { runs: [] });
  await setSerial('pr-new');
  await backend.objects.remove(backend.stateKey('pr-by-hand'));
  const again = await check(container);
  expect(again.read).toEqual(['pr-1', 'pr-2', 'pr-new']);
  expect(again.answer).toContainEqual(expect.objectContaining({ env_name: 'pr-1', serial: '99' }));
  expect(again.answer).toEqual((await check()).answer);
});

test('an environment is read again while a put holds it, and if it changed after the listing', async () => {
  const { setJournal, setSerial, check, container } = await fleet();
  await setJournal('pr-3', { lease: { id: 'a', build: { label: 'b' }, expires: '2999-01-01T00:00:00Z' } });
  proxy.rule = async ({ path }) => void (path.includes('/pr-4.json') && (await setSerial('pr-4', 7)));
  await check(container).finally(() => (proxy.rule = undefined));
  expect(read(container, readdirSync(container)[0])).not.toContain('pr-4');
  expect((await check(container)).read).toEqual(['pr-3', 'pr-4']);
});

test('what the last check left is ignored if it is damaged or foreign, and need not be writable', async () => {
  const [{ check, container }, other] = [await fleet(), await fleet()];
  const { answer } = await check(container);
  await other.check(other.container);
  const [file, foreign] = [container, other.container].map((dir) => join(dir, readdirSync(dir)[0]));
  const accidents = {
    edited: () => writeFileSync(file, read(file).replaceAll('"serial":"', '"serial":"9')),
    'cut off': () => writeFileSync(file, read(file).slice(0, 500)),
    "another source's": () => writeFileSync(file, read(foreign)),
    'writable by others': () => chmodSync(file, 0o666),
    'a link': () => [writeFileSync(foreign, read(file)), rmSync(file), symlinkSync(foreign, file)],
  };
  for (const [accident, happen] of Object.entries(accidents)) {
    happen();
    expect({ accident, ...(await check(container)) }).toMatchObject({ accident, answer, read: { length: 11 } });
  }
  expect((await check(join(container, unique()))).answer).toEqual(answer);
});
