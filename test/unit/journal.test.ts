import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { History } from '../../src/history/history.ts';
import * as rules from '../../src/history/transitions.ts';
import { newId, planVersion, stateVersion } from '../../src/model/version.ts';
import { Failure } from '../../src/runtime/failure.ts';

const KEEP = 3;
const head = { serial: 1, lineage: 'l', empty: false };
const run = (id, kind, status, more) => ({
  id,
  kind,
  intent: 'apply',
  status,
  time: new Date().toISOString(),
  build: { label: 'b' },
  objects: [],
  ...more,
});

/** Holds the journal in memory. It can do a write and yet report that it lost, as a server does whose reply is lost. */
function memoryStore() {
  const store = {
    journal: undefined,
    loseReply: false,
    readJournal: async () => store.journal,
    swapJournal: async (_env, text, previous) => {
      if (previous?.tag !== store.journal?.tag) return { won: false };
      store.journal = { text, tag: newId() };
      return store.loseReply ? { won: false } : { won: true, tag: store.journal.tag };
    },
    locate: () => 'memory',
  };
  return store;
}

const pick = fc.constantFrom(0, 0, 0, 0, 1, 2, 3);
const step = fc.record({
  event: fc.oneof(
    fc.constant(['start planning']),
    fc.tuple(fc.constant('store plan'), pick),
    fc.tuple(fc.constant('apply'), pick),
    fc.constant(['apply directly']),
    fc.tuple(fc.constant('end'), fc.constantFrom('success', 'success', 'failure', 'kill', 'refusal')),
  ),
  writer: fc.nat(1),
  loseReply: fc.boolean(),
});

// The model knows nothing of statuses or ids of changes. It counts the changes that ran, and remembers what each plan saw.
test('a plan is applied at most once, and only if no change has run since it was begun', async () => {
  const outcomes = new Set();
  const play = async (steps) => {
    const store = memoryStore();
    const writers = [0, 1].map(() => new History(store, 'env', { keep: KEEP, encryptionKeys: [] }));
    const model = { ran: [], planning: [], plans: [], running: undefined, versions: [], inputs: undefined };

    for (const {
      event: [name, choice],
      writer,
      loseReply,
    } of steps) {
      // Each writer starts from the journal as it last saw it, so their swaps collide.
      const history = writers[writer];
      const [id, { running }] = [newId(), model];
      store.loseReply = loseReply;
      if (name === 'start planning') {
        model.planning.push({
          after: rules.latestChange(await history.read()),
          saw: [...model.ran, ...(running ? [running.id] : [])].join(),
        });
      } else if (name === 'store plan' && model.planning.length > 0) {
        const [{ after, saw }] = model.planning.splice(choice % model.planning.length, 1);
        const version = planVersion('env', id, 'sum');
        await history.update((journal) => rules.addRun(journal, run(id, 'plan', 'pending', { version, after })));
        // A plan that ends while another change runs is given up, even if that change is then refused.
        model.plans.push({ id, saw, spent: Boolean(running) && !saw.endsWith(running.id) });
        model.versions.push(version);
      } else if (name.startsWith('apply') && !running) {
        const plan = name === 'apply' ? model.plans.at(-1 - choice) : undefined;
        const change = run(id, 'change', 'applying', { inputs: { id: plan?.id ?? id, digest: 'd' } });
        await history.read();
        const refusal = await history
          .update((journal) => rules.beginChange(journal, change, plan?.id))
          .catch((error) => error);
        const allowed = !plan || (choice < KEEP && !plan.spent && plan.saw === model.ran.join());
        expect(refusal).toEqual(allowed ? undefined : expect.any(Failure));
        outcomes.add(plan ? (/stale|expired|already|half-applied/.exec(refusal?.message)?.[0] ?? 'applied') : 'direct');
        if (allowed) model.running = { id, inputs: change.inputs.id };
      } else if (name === 'end' && running) {
        const version = stateVersion('env', head, running.id);
        await history.read();
        await history.update((journal) => {
          if (choice === 'success') rules.finishChange(journal, running.id, head, version);
          if (choice === 'failure') rules.failChange(journal, running.id, head);
          if (choice === 'refusal') rules.withdrawChange(journal, running.id);
          if (choice === 'kill') rules.expireLease(journal);
        });
        if (choice === 'success') model.versions.push(version);
        if (choice !== 'refusal') Object.assign(model, { ran: [...model.ran, running.id], inputs: running.inputs });
        model.running = undefined;
      }

      const journal = store.journal ? JSON.parse(store.journal.text) : { runs: [] };
      const replayed = journal.runs.flatMap(({ version }) => version ?? []);
      expect(replayed).toEqual(
        model.versions.filter((version) => replayed.some((kept) => JSON.stringify(kept) === JSON.stringify(version))),
      );
      expect(replayed.filter(({ serial }) => serial)).toEqual(
        model.versions.filter(({ serial }) => serial).slice(-KEEP),
      );
      expect(journal.inputs?.id).toBe(model.inputs);
      expect(journal.runs.length).toBeLessThanOrEqual(3 * KEEP + 3);
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 80, maxLength: 120 }), play), { seed: 7, numRuns: 30 });
  expect([...outcomes].sort()).toEqual(['already', 'applied', 'direct', 'expired', 'half-applied', 'stale']);
});
