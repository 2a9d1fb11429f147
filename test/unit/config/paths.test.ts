// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Terraform's templates
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { namedPaths } from '../../../src/config/paths/search.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

const change = (address, values) => ({ address, mode: 'managed', change: { actions: ['update'], ...values } });

function named(main, files = {}, changes = [change('terraform_data.it[0]', { before: { input: { name: 'x' } } })]) {
  const dir = writeFiles(freshDir(), { 'repo/main.tf': main, 'repo/vars.yml': '', 'build/x': '', ...files });
  const variables = { dir: '../build', names: { a: 'x' } };
  const plan = { resource_changes: changes };
  return namedPaths(dir, { root: join(dir, 'repo'), engine: 'terraform', workspace: 'x', variables, plan }, []);
}
const pathsOf = (...args) => named(...args).flatMap(({ path, match }) => (match === 'named' ? path : []));
const resource = (body) => `resource "terraform_data" "it" {\n${body}\n}\n`;
const provisioner = (type, body) => resource(`provisioner "${type}" {\n${body}\n}`);
const command = (text, more = '') => provisioner('local-exec', `command = ${JSON.stringify(text)}\n${more}`);
const DECLARED = `variable "dir" {}\nvariable "names" {}\nvariable "name" { default = "x" }
locals {\n base = "\${path.module}/../build"\n file = "\${local.base}/x"\n loop = local.loop\n}\n`;

test.each([
  'file("../build/x")',
  'filebase64sha256("${path.module}/../build/x")',
  'fileexists("${path.root}/../build/x") ? 1 : 0',
  'trimspace(file("${path.cwd}/../build/x"))',
  'file("${var.dir}/${var.name}")',
  'file("${var.dir}/${var.names["a"]}")',
  'file("../build/${terraform.workspace}")',
  'file("../build/${terraform_data.it[0].input.name}")',
  'file(local.file)',
  'file(format("%s/%s", var.dir, "x"))',
  'file(join("/", ["..", "build", "x"]))',
  'file(abspath("../build/\\u0078"))',
  'file(1 > 2 ? "other" : "../build/x")',
  '[for name in ["x"] : filemd5("../build/${name}") if name != ""]',
  '{ for name in fileset(var.dir, "*") : name => file("../build/${name}") }',
  '{\n a = 1 # note\n b = file(\n"../build/x"\n)\n}',
  '<<-EOT\n  %{ for name in ["x"] ~}\n ${file("../build/${name}")}\n %{ endfor }\n  EOT',
])('finds the file of %s', (expression) => {
  expect(named(DECLARED + resource(`input = ${expression}`))).toContainEqual(
    expect.objectContaining({ path: 'build/x', use: 'function' }),
  );
});

test.each([
  ['a file provisioner', provisioner('file', 'source = "../build/x"')],
  ['script', provisioner('remote-exec', 'script = "../build/x"')],
  ['scripts', provisioner('remote-exec', 'scripts = ["a", "../build/x"]')],
  ['working_dir', command('cat x', 'working_dir = "../build"')],
  ['environment', command('cat $DIR/x', 'environment = { DIR = "../build" }')],
  ['interpreter', command('a', 'interpreter = ["sh", "../build/x"]')],
  ['self', command('cat ../build/${self.input.name}')],
  ['cd', command('cd ../build && cat x')],
  ['an option', command('tool --config=../build/x')],
  ['a leading @', command('curl -d @../build/x')],
  ['a file URL', command('aws --body file://../build/x')],
  ['a substitution', command('echo "is $(cat ../build/x)"')],
  ['sh -c', command("sh -c 'true; cat <../build/x'")],
  ['filename', 'data "local_file" "it" { filename = "../build/x" }'],
  ['program', 'data "external" "it" { program = ["sh", "../build/x"] }'],
  ['for_each', resource('for_each = toset(["x"])\ninput = file("../build/${each.key}")')],
  ['a dynamic block', resource('dynamic "part" {\nfor_each = ["x"]\ncontent { path = "../build/${part.value}" }\n}')],
  ['an output', 'output "it" { value = file("../build/x") }'],
])('finds the file of %s', (_, main) => {
  expect(pathsOf(main)).toContain('build/x');
});

test.each([
  [
    'a template in a template',
    resource('input = templatefile("a.tpl", { dir = "../build" })'),
    { 'repo/a.tpl': '${templatefile("b.tpl", { at = dir })}', 'repo/b.tpl': '"${file("${at}/x")}"' },
  ],
  ['a script', command('sh bin/a.sh'), { 'repo/bin/a.sh': 'cat ../build/x' }],
  ['a script, beside itself', command('sh ../build/a.sh'), { 'build/a.sh': '. "$(dirname "$0")/x"' }],
  [
    'JSON',
    '',
    { 'repo/a.tf.json': '{"locals": {"a": "x"}, "output": {"b": {"value": "${file(\\"../build/${local.a}\\")}"}}}' },
  ],
  [
    'a child module',
    'module "m" {\nsource = "./m"\nname = "x"\n}',
    {
      'repo/.terraform/modules/modules.json': '{"Modules": [{"Key": "m", "Dir": "m"}]}',
      'repo/m/main.tf': `variable "name" {}\n${resource('input = file("${path.module}/../../build/${var.name}")')}`,
    },
  ],
])('finds the file of %s', (_, main, files) => {
  expect(pathsOf(main, files)).toContain('build/x');
});

test('a Python program brings the modules beside it', () => {
  const files = { 'build/run.py': '', 'build/lib.py': '' };
  expect(pathsOf(command('python3 ../build/run.py'), files)).toContain('build/lib.py');
});

test('where a part is unknown, all that fits is named, and the directory before it is open', () => {
  const found = named(resource('input = file("../build/${timestamp()}.txt")'), { 'build/a.txt': '' });
  expect(found).toContainEqual(expect.objectContaining({ path: 'build/a.txt', match: 'named' }));
  expect(found).toContainEqual(expect.objectContaining({ path: 'build', match: 'open' }));
});

test.each([
  ['a format', provisioner('local-exec', 'command = "sh ${format("../build/step-%02d", 1)}"'), {}],
  ['a file that a command reads', command('sh $(cat where)'), { 'repo/where': '../build/step-01\n' }],
  [
    'a YAML file',
    `locals { all = yamldecode(file("all.yml")) }\n${resource('for_each = local.all\ninput = file(each.value.policy)')}`,
    { 'repo/all.yml': 'read:\n  policy: ../build/step-01\n' },
  ],
])('finds a path that comes from %s', (_, main, files) => {
  expect(pathsOf(main, { 'build/step-01': '', ...files })).toContain('build/step-01');
});

test("finds a path among the plan's values, however it was made", () => {
  const changes = [change('terraform_data.it', { after: { input: { deep: ['../build/x'] } } })];
  expect(pathsOf(resource('input = base64decode("…")'), {}, changes)).toContain('build/x');
});

test("a provider's file is named only by the provider, also through a variable", () => {
  const main = `${DECLARED}provider "p" { credentials = file("\${var.dir}/\${var.name}") }`;
  const names = named(main.replace(/locals \{.*?\n\}/s, '')).filter(({ path }) => path === 'build/x');
  expect(names.map(({ signsIn }) => signsIn)).toEqual([true]);
});

test.each([
  ['a comment', '# file("vars.yml")'],
  ['a name', resource('input = "vars.yml"')],
  ['an escaped template', resource('input = "$${file(\\"vars.yml\\")}"')],
  ['what echo prints', command('echo "read from vars.yml" vars.yml')],
  ['a remote command', provisioner('remote-exec', 'inline = ["cat vars.yml"]')],
  ['a name that the variables rule out', DECLARED + resource('input = file("${path.module}/${var.name}.yml")')],
  ['a path of which nothing is known', resource('input = file("${path.module}/${timestamp()}")')],
  ['a value for a template', resource('input = templatefile("main.tf", { name = "vars.yml" })')],
  ['a destination', provisioner('file', 'destination = "vars.yml"')],
])('takes %s for no file', (_, main) => {
  expect(pathsOf(main, { 'repo/x.yml': '' })).not.toContain('repo/vars.yml');
});
