import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { envWith, readCliConfig, serves, tokenFor, withMirror } from '../../../../src/engine/tools/cli-config.ts';
import { freshDir, read, writeFiles } from '../../../support/machine.ts';

const AWS = 'registry.terraform.io/hashicorp/aws';

function configIn(files, env = {}, kind = 'terraform') {
  const HOME = writeFiles(freshDir(), files);
  return { HOME, config: readCliConfig(kind, { HOME, XDG_DATA_DIRS: HOME, ...env }, join(HOME, 'root')) };
}
const offering = (config) => read(envWith(withMirror(config, '/tools', [AWS])).TF_CLI_CONFIG_FILE).replace(/\s+/g, ' ');

test('tools come first, and every other method keeps its settings and leaves those providers out', () => {
  const { config } = configIn({
    '.terraformrc': `\uFEFF# provider_installation { direct {} }\r
plugin_cache_dir = "$HOME/cache"\r
credentials "app.example.com" { token = "a//b#c" }
provider_installation {
  dev_overrides { "acme/own" = "/src" }
  /* first */ network_mirror { url = "https://mirror.example.com/", exclude = ["acme/*",] }
  direct {}
}`,
  });
  expect(offering(config)).toBe(
    'credentials "app.example.com" { token = "a//b#c" } provider_installation { dev_overrides { "acme/own" = "/src" } ' +
      `filesystem_mirror { path = "/tools" } network_mirror { url = "https://mirror.example.com/" exclude = ["acme/*", "${AWS}"] } ` +
      `direct { exclude = ["${AWS}"] } } `,
  );
});

test('in JSON, a method may repeat, and may be a list', () => {
  const json =
    '{"provider_installation": {"direct": {}, "network_mirror": [{"url": "a"}, {"url": "b"}], "direct": [{}]}}';
  const { methods } = configIn({ '.terraform.d/own.tfrc.json': json }).config;
  expect(methods.map(({ type }) => type)).toEqual(['direct', 'network_mirror', 'network_mirror', 'direct']);
});

test('what tools does not read stays as it was written, and JSON becomes HCL', () => {
  const helper = 'credentials_helper "own" { args = ["}", <<EOF\n{\nEOF\n] /* ] */ }';
  const { config } = configIn({
    '.terraformrc': helper,
    '.terraform.d/credentials.tfrc.json':
      '{"credentials": {"a.test:1": {"token": "x\\/:y"}}, "disable_checkpoint": true}',
  });
  expect(read(envWith(config).TF_CLI_CONFIG_FILE)).toContain(
    `${helper}\n"credentials" "a.test:1" {"token"= "x/:y"}\n"disable_checkpoint" = true\n`,
  );
  expect(tokenFor(config, {}, 'a.test:1')).toBe('x/:y');
});

test('the directories that the engine searches by itself stay, and keep their providers from the registry', () => {
  const { HOME, config } = configIn({ 'root/terraform.d/plugins/example.com/acme/own/1.0.0/linux_amd64/it': '' });
  expect(offering(config)).toContain(
    `filesystem_mirror { path = "${HOME}/root/terraform.d/plugins" exclude = ["${AWS}"] } direct { exclude = ["example.com/acme/own", "${AWS}"] }`,
  );
});

test.each([
  ['terraform', {}, 'terraformrc'],
  ['opentofu', {}, 'tofurc'],
  ['opentofu', { TF_CLI_CONFIG_FILE: '../named' }, 'named'],
  ['terraform', { TF_TOKEN_my__host_test: 'variable' }, 'variable'],
])('%s with %j takes its token from %s', (kind, env, token) => {
  const names = ['.terraformrc', '.tofurc', 'named'];
  const files = names.map((name) => [name, `credentials "my-host.test" { token = "${name.replace('.', '')}" }`]);
  expect(tokenFor(configIn(Object.fromEntries(files), env, kind).config, env, 'my-host.test')).toBe(token);
});

test.each([
  ['include = ["hashicorp/*"]', true],
  ['include = ["example.com/*/*"]', false],
  ['include = ["*/*/*"]\nexclude = ["HashiCorp/aws"]', false],
])('a method with %s serves the AWS provider: %s', (settings, expected) => {
  const { config } = configIn({ '.terraformrc': `provider_installation {\ndirect {\n${settings}\n}\n}` });
  expect(serves(config.methods[0], AWS, 'terraform')).toBe(expected);
});

test.each(['credentials "a" { token = "secret', 'a = [', '}', '{"a": '])('%s is refused, and not quoted', (text) => {
  expect(() => configIn({ '.terraformrc': text })).toThrow(
    /terraformrc, the engine's CLI configuration, is neither valid HCL nor JSON\.$/,
  );
});
