import { rmSync, writeFileSync } from 'node:fs';
import { afterAll, describe, expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { script } from '../support/machine.ts';
import { ENGINES, repo, resource, running, trace } from '../support/resource.ts';
import { startSshd, user } from '../support/sshd.ts';

const exec = (command, more = '') => `provisioner "local-exec" {\n${more}\ncommand = ${command}\n}\n`;
const sshd = await startSshd();
afterAll(() => sshd.stop());

const connection = () =>
  `connection {\n host = "127.0.0.1"\n port = ${sshd.port}\n user = "${user}"\n agent = true\n script_path = "${sshd.dir}/%RAND%.sh"\n}\n`;
const remote = (command, more = '') =>
  `provisioner "remote-exec" {\n${more}\ninline = [${JSON.stringify(command)}]\n}\n`;

describe.each(ENGINES)('on %s', (engine) => {
  test('reprovision runs the own provisioners of what it matches, in order, and changes nothing', async () => {
    const [infra, seen] = [resource(s3(), { engine, private_key: sshd.key.private }), trace()];
    const say = (text) => JSON.stringify(seen.echo(text));
    const json = {
      resource: {
        terraform_data: {
          json: {
            input: 'j',
            provisioner: [{ 'local-exec': { command: seen.echo('json ${self.input}'), on_failure: 'fail' } }],
          },
        },
      },
    };
    const inputs = (word) => ({
      'repo/main.tf': `resource "terraform_data" "db" {\n input = "db"\n${connection()}${exec(say('db first'))}${remote(`sleep 0.3; ${seen.echo('db over ssh ${self.output}')}`)}${exec(say('destroyed'), 'when = destroy')}}
        resource "terraform_data" "web" {\n count = 2\n input = "\${terraform_data.db.output}-\${count.index}"\n${exec(`<<-EOT\n  ${seen.echo('web ${count.index} ${self.output}')}\n  EOT`)}${exec('"exit 1"', 'on_failure = continue')}}
        resource "terraform_data" "plain" {}
        module "app" {\n source = "./app"\n for_each = toset(["x", "y"])\n name = each.key\n}`,
      'repo/app/main.tf': 'variable "name" {}\nmodule "inner" {\n source = "./inner"\n name = var.name\n}',
      'repo/app/inner/main.tf': `variable "name" {}\nresource "terraform_data" "job" {\n for_each = { k = "v" }\n${exec('"exit 9"')}}`,
      'repo/app/inner/override.tf': `resource "terraform_data" "job" {\n${exec('"./say.sh ${var.name} ${each.key} ${each.value}"')}}`,
      'repo/say.sh': script(seen.echo(`${word} $*`)),
      'repo/more.tf.json': JSON.stringify(json),
    });
    await infra.apply(inputs('old'));
    const state = await infra.backend.state('prod');
    const again = async (reprovision, mounted) => {
      rmSync(seen.path);
      return infra.put({ action: 'provision', reprovision, terraform_source: mounted && 'repo' }, mounted);
    };

    const { log, version } = await again(['terraform_data.web[*]', 'terraform_data.db']);
    expect([...seen.lines().slice(0, 2), ...seen.lines().slice(2).sort()]).toEqual([
      'db first',
      'db over ssh db',
      'web 0 db-0',
      'web 1 db-1',
    ]);
    expect(log).toContain("terraform_data.web[1]: Provisioning with 'local-exec'");
    expect(log).not.toMatch(/twin|Creat/);
    expect(version).toEqual({ env_name: 'prod', action: 'provision', run_id: expect.any(String) });

    await again(['module.app["y"]', 'terraform_data.json', 'terraform_data.web[1]'], inputs('edited'));
    expect(seen.lines().sort()).toEqual(['edited y k v', 'json j', 'web 1 db-1']);
    expect(await infra.backend.state('prod')).toEqual(state);

    const { error } = await infra.failedPut({ action: 'provision', reprovision: ['terraform_data.plain'] });
    expect(error).toMatch(
      /only resources with no creation-time provisioner.*terraform_data.web\[0\].*module.app\["x"\].module.inner.terraform_data.job\["k"\]/s,
    );
  });

  test('with an apply it rescues tainted instances first, and skips those that were just created', async () => {
    const [infra, seen, broken] = [resource(s3(), { engine }), trace(), trace()];
    const web = running(
      'web',
      `! grep -qx \${count.index} ${broken.path} && ${seen.echo('${count.index}')}`,
      'count = 3',
    );
    const [inputs, grown] = [repo(web), repo(web + running('worker', seen.echo('new')))];
    const instances = async () =>
      (await infra.backend.state('prod')).resources[0].instances.map(({ status, attributes }) => [
        attributes.id,
        status,
      ]);
    const params = { reprovision: ['terraform_data.web.*', 'terraform_data.*'] };
    writeFileSync(broken.path, '0\n1\n');
    await infra.failedApply(inputs);
    const [[first], [second], [third]] = await instances();

    expect((await infra.failedApply(inputs, { ...params, plan_only: true })).error).toContain(
      'Run a put with "action: provision"',
    );
    writeFileSync(broken.path, '1\n');
    const stopped = await infra.failedApply(grown, params);
    expect(stopped.error.match(/terraform_data\S+/g)).toEqual(['terraform_data.web[1]']);
    expect(stopped.log).not.toContain('Planning');
    expect(await instances()).toEqual([
      [first, undefined],
      [second, 'tainted'],
      [third, undefined],
    ]);

    writeFileSync(broken.path, '');
    rmSync(seen.path);
    await infra.apply(grown, params);
    expect([...seen.lines().slice(0, 2), ...seen.lines().slice(2).sort()]).toEqual(['1', 'new', '0', '2']);
    expect(await instances()).toEqual([first, second, third].map((id) => [id, undefined]));
  });

  test('resources wait for cloud-init, in modules too, and a stored plan carries all of it', async () => {
    const [infra, seen] = [resource(s3(), { engine, private_key: sshd.key.private }), trace()];
    sshd.cloudInit(`${seen.echo('waited')}; echo 'status: done'`);
    const inputs = {
      'repo/main.tf': `resource "terraform_data" "bare" {\n${connection()}}\nresource "terraform_data" "local" {}
        module "a" {\n source = "./m"\n name = "a"\n depends_on = [terraform_data.bare]\n}
        module "b" {\n source = "./m"\n for_each = {zero = 0, "\\"one\\"\u3000" = 1}\n name = "b\${each.value}"\n depends_on = [module.a]\n}`,
      'repo/m/main.tf': `variable "name" {}\nresource "terraform_data" "vm" {\n input = var.name
        ${exec(JSON.stringify(seen.echo('before ${var.name}')))}${remote(seen.echo('own ${var.name}'), connection())}${exec(JSON.stringify(seen.echo('destroyed')), 'when = destroy')}}`,
    };
    expect((await infra.failedApply(inputs, { wait_for_cloud_init: ['terraform_data.local'] })).error).toMatch(
      /matches no resource.*module.a.terraform_data.vm/s,
    );
    const plan = await infra.plan(inputs, {
      wait_for_cloud_init: ['terraform_data.bare', 'module.b["\\"one\\"\\u3000"]'],
    });
    expect(plan.file('plan.txt')).toMatch(
      /Wait for cloud-init before the provisioners of:\n +terraform_data.bare\n +module.b.terraform_data.vm$/m,
    );
    await infra.applyPlan(plan, { parallelism: 1 });
    expect(seen.lines().join()).toMatch(/^waited,before a,own a,/);
    expect(seen.lines().join()).toMatch(/before b0,own b0/);
    expect(seen.lines().join()).toMatch(/before b1,waited,own b1/);

    rmSync(seen.path);
    const again = await infra.plan(inputs, { wait_for_cloud_init: true, reprovision: ['module.a'] });
    expect(again.log).toMatch(/again of:\n +module.a.terraform_data.vm/);
    expect(again.json('summary.json').has_changes).toBe(true);
    expect(seen.lines()).toEqual([]);
    await infra.applyPlan(again);
    expect(seen.lines()).toEqual(['before a', 'waited', 'own a']);

    sshd.cloudInit(`echo 'status: error'; [ "$2" = --long ] && echo 'detail: no such package'; exit 1`);
    const failed = await infra.failedApply(inputs, {
      wait_for_cloud_init: true,
      replace: ['module.a.terraform_data.vm'],
    });
    expect(failed.log).toContain('detail: no such package');
    expect(seen.lines().slice(3)).toEqual(['destroyed', 'before a']);
    expect(failed.log).toMatch(
      /on m\/main.tf line 8, in resource "terraform_data" "vm":\n.* 8: provisioner "remote-exec"/,
    );
    expect(failed.log).not.toContain('~concourse');
  });

  test("the review of a reprovision shows commands and taints, errors name the user's lines, and Windows does not wait", async () => {
    const infra = resource(s3(), { engine, private_key: sshd.key.private });
    const seen = trace();
    sshd.cloudInit(seen.echo('waited'));
    const on = (platform) => connection().replace('{', `{\n target_platform = ${platform}`);
    const inputs = (command) =>
      repo(`locals { command = "${command}" }
resource "terraform_data" "web" {
${exec('local.command', 'environment = { TOKEN = "hunter2" }')}${remote('true', connection())}}
variable "platform" { default = "windows" }
resource "terraform_data" "written" {\n${on('"windows"')}${remote('true', 'on_failure = continue')}}
resource "terraform_data" "computed" {\n${on('var.platform')}${remote('true', 'on_failure = continue')}}`);
    const place = /on main.tf line 3, in resource "terraform_data" "web":\n.* 3: provisioner "local-exec" \{\n/;

    const plan = await infra.plan(inputs('exit 3'), { wait_for_cloud_init: true });
    expect(plan.json('summary.json').provisioning.wait_for_cloud_init).not.toContain('terraform_data.written');
    const failed = await infra.refusePlan(plan);
    expect(failed.log).toMatch(place);
    expect(failed.log).toContain('terraform_data.computed: Creation complete');
    expect(failed.log).not.toMatch(/cloud-init\.|~concourse/);
    expect(seen.lines()).toEqual([]);

    const rescue = await infra.plan(inputs('exit 4'), { action: 'provision', reprovision: ['terraform_data.web'] });
    expect(rescue.file('plan.txt')).toMatch(
      /command = local.command\n.*inline = \["true"\]\n +local.command = "exit 4"\n +Untaint, if their provisioners succeed:\n +terraform_data.web/s,
    );
    expect(rescue.file('plan.txt')).not.toContain('hunter2');
    const again = await infra.refusePlan(rescue);
    expect(again.log).toMatch(place);
    expect(again.log).not.toMatch(/twin|~concourse/);
  });
});

test('a pattern that matches nothing is refused before the apply, and so is a changed count', async () => {
  const infra = resource(s3());
  const inputs = (count) => repo(running('web', 'true', `count = ${count}`));
  expect((await infra.failedApply(inputs(2), { reprovision: ['terraform_data.wbe'] })).error).toMatch(
    /matches nothing.*terraform_data.web\[0\]/s,
  );
  expect((await infra.backend.state('prod')).resources).toEqual([]);
  await infra.apply(inputs(2));
  const { serial } = await infra.backend.state('prod');
  expect(
    (await infra.failedApply(inputs(1), { action: 'provision', reprovision: ['terraform_data.web'] })).error,
  ).toContain('needs an apply first');
  expect((await infra.backend.state('prod')).serial).toBe(serial);
});
