// What a real Concourse's rules mean for the main job.
import { describe, expect, test } from '@jest/globals';
import { CONCOURSE_VERSIONS, Concourse, green } from '../support/concourse/concourse.ts';

const pipeline = (source = '', jobs = '') => `
resources:
- {name: repo, type: git, source: {uri: repo}}
- name: infra
  type: terraform
  source: {env_name: prod, backend_type: s3, backend_config: {key: state}, env: {API_TOKEN: ((token))}, ${source}}
jobs:
- name: plan
  plan:
  - {get: repo}
  - {put: infra, params: {terraform_source: repo/own, plan_only: true}}
- name: apply
  plan:
  - {get: infra, passed: [plan]}
  - {put: infra, params: {plan: infra}, attempts: 2}
${jobs}`;
const commit = (word) => ({ 'own/main.tf': `resource "terraform_data" "it" { input = "${word}" }` });
const diffs = ({ log }) => log.match(/# terraform_data\.it will be/g) ?? [];

describe.each(CONCOURSE_VERSIONS)('in Concourse %s', (version) => {
  async function planned(text = pipeline(), settings = {}) {
    const ci = new Concourse(text, { version, secrets: { token: 'first-token' }, ...settings });
    ci.push('repo', commit('a'));
    green(await ci.run('plan'));
    return ci;
  }

  test("each job's log shows the diff once, whether or not its get is cached", async () => {
    const ci = await planned();
    expect(diffs(ci.builds[0])).toHaveLength(1);
    const cached = green(await ci.run('apply'));
    expect(cached.step('get', 'infra').cached).toBe(true);
    expect(diffs(cached)).toHaveLength(1);

    ci.push('repo', commit('b'));
    green(await ci.run('plan'));
    ci.clearCache();
    expect(diffs(green(await ci.run('apply')))).toHaveLength(1);
  });

  test('a plan comes back after a rotated secret, although a put came before the next check', async () => {
    const ci = await planned(
      pipeline(
        '',
        '- {name: look, plan: [{get: repo}, {put: infra, params: {action: preview, terraform_source: repo/own}}]}',
      ),
    );
    ci.rotateSecret('token', 'second-token');
    green(await ci.run('look'));
    await ci.settle();
    expect(green(await ci.run('apply')).log).toContain('1 created');
  });

  test('a forgotten pin fails a new build, and a rerun stays green', async () => {
    const ci = await planned();
    ci.pin('infra', ci.versions('infra').at(-1));
    const first = green(await ci.run('apply'));
    green(await ci.run('apply'));
    ci.push('repo', commit('b'));
    const newer = green(await ci.run('plan')).step('put', 'infra').version.plan_id;
    const again = await ci.run('apply');
    expect(again.succeeded).toBe(false);
    expect(again.log).toMatch(new RegExp(`the newer plan ${newer}.*unpin it`));
    green(await ci.rerun(first));
  });

  test('a terraform_source that only source names is never passed over in silence', async () => {
    const job = (name, params, more = '') =>
      `- {name: ${name}, plan: [{get: repo}, {put: infra, params: {${params}}, ${more}}]}\n`;
    const jobs =
      job('is-applied', 'action: preview, fail_on: changes') +
      job('mounts', 'action: preview, fail_on: changes', 'inputs: [repo]') +
      job('drift', 'action: preview, fail_on: drift') +
      job('look', 'action: preview') +
      job('replan', 'plan_only: true');
    const ci = await planned(pipeline('terraform_source: repo/own', jobs));
    green(await ci.run('apply'));
    ci.push('repo', commit('b'));
    const mountsAll = version === '7.14';
    expect((await ci.run('is-applied')).log).toContain(mountsAll ? 'is not up to date' : '\n  inputs: [repo]');
    expect((await ci.run('mounts')).log).toContain('is not up to date');
    green(await ci.run('drift'));
    expect((await ci.run('replan')).log).toContain(mountsAll ? '1 to update' : '\n  inputs: [repo]');
    const look = green(await ci.run('look'));
    const note = /^.*\n?.*\n?.*This preview used the saved inputs/;
    expect(note.test(look.step('put', 'infra').log)).toBe(!mountsAll);
    expect(note.test(look.step('implicit get', 'infra').file('plan.md'))).toBe(!mountsAll);
  });

  test('a rerun of the plan job says what that means', async () => {
    const ci = await planned();
    expect(ci.builds[0].log).not.toContain('rerun');
    expect(green(await ci.rerun(ci.builds[0])).log).toMatch(/rerun of build 1,.*old commit.*"passed" will not offer/);
  });

  test("a build's label has its pipeline's instance variables", async () => {
    const ci = await planned(pipeline(), { name: 'web', instanceVars: { region: 'eu', db: { size: 2 } } });
    expect(ci.builds[0].log).toContain('by web/db.size:2,region:eu/plan #1');
  });
});
