import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { newestWanted, wantedByModule } from '../../../../src/engine/versions/wanted.ts';
import { freshDir, writeFiles } from '../../../support/machine.ts';

const requires = (text) => `terraform {\n  required_version = "${text}"\n}\n`;

const calls = (source) => `module "child" {\n  source = "${source}"\n}\n`;
const language = (text) => `language {\n  compatible_with {\n    opentofu = "${text}"\n  }\n}\n`;

const wanted = (files, kind) => wantedWith(files, kind).text;

function wantedWith(files, kind = 'terraform') {
  const dir = writeFiles(freshDir(), { 'repo/stacks/app/main.tf': requires('>= 1.6'), ...files });
  return wantedByModule(join(dir, 'repo/stacks/app'), join(dir, 'repo'), kind);
}

test.each([
  [{ 'repo/.terraform-version': '1.9.8' }, '"1.9.8" in repo/.terraform-version'],
  [{ 'repo/.terraform-version': '\uFEFF# pinned\r\n\r\nv1.9.8 # why\r\n' }, '"v1.9.8" in repo/.terraform-version'],
  [
    { 'repo/.terraform-version': '1.9.8', 'repo/stacks/.tool-versions': 'terraform-docs 0.1\nterraform\t1.7.5 1.6.0' },
    '"1.7.5" in repo/stacks/.tool-versions',
  ],
  [
    { 'repo/.terraform-version': '1.9.8', 'repo/.tool-versions': 'terraform 1.7.5' },
    '"1.9.8" in repo/.terraform-version',
  ],
  [
    { 'repo/.terraform-version': '1.9.8', 'repo/stacks/app/.tool-versions': 'nodejs 20.1.0\nopentofu 1.9.1' },
    '"1.9.8" in repo/.terraform-version',
  ],
  [{ '.terraform-version': '1.9.8' }, '">= 1.6" in required_version of main.tf'],
  [{ 'repo/.opentofu-version': '1.9.1' }, '">= 1.6" in required_version of main.tf'],
  [{ 'repo/.terraform-version': '# none yet\n' }, '">= 1.6" in required_version of main.tf'],
  [{ 'repo/.terraform-version': 'latest-allowed' }, '">= 1.6" in required_version of main.tf'],
  [
    { 'repo/stacks/app/more.tf.json': '{"terraform": {"required_version": "< 1.9"}}' },
    '">= 1.6" in required_version of main.tf and "< 1.9" in required_version of more.tf.json',
  ],
  [{ 'repo/stacks/app/override.tf': requires('1.5.7') }, '"1.5.7" in required_version of override.tf'],
  [{ 'repo/stacks/app/main.tf': '' }, '"auto", as the configuration names no version'],
])('with %j, auto means %s', (files, text) => {
  expect(wanted(files)).toBe(text);
});

test("OpenTofu goes by its own files, and not by Terraform's", () => {
  const files = { 'repo/stacks/.terraform-version': '1.7.5', 'repo/.tool-versions': 'terraform 1.7.5\nopentofu 1.9.1' };
  expect(wanted(files, 'opentofu')).toBe('"1.9.1" in repo/.tool-versions');
});

const RELEASES = ['1.5.7', '1.6.0', '1.6.1', '1.7.0', '1.7.5', '1.11.7', '1.12.3', '1.15.5'];
const APP = 'repo/stacks/app';

test.each([
  [{ [`${APP}/calls.tf`]: calls('../net'), 'repo/stacks/net/main.tf': requires('~> 1.7.0') }, '1.7.5'],
  [
    {
      [`${APP}/calls.tf`]: calls('./a'),
      [`${APP}/a/main.tf`]: calls('./b'),
      [`${APP}/a/b/main.tf`]: requires('< 1.7') + calls('../'),
    },
    '1.6.1',
  ],
  [{ [`${APP}/calls.tf`]: calls('./missing'), [`${APP}/unused/main.tf`]: requires('< 1.7') }, '1.15.5'],
  [{ 'repo/.terraform-version': '>= 1.5', [`${APP}/more.tf`]: requires('< 1.8') }, '1.7.5'],
  [{ 'repo/.terraform-version': 'latest:^1.7' }, '1.7.5'],
  [{ 'repo/.terraform-version': 'latest:^1.7', [`${APP}/more.tf`]: requires('!= 1.7.5') }, '1.7.0'],
  [{ 'repo/.tool-versions': 'terraform latest:1.7' }, '1.7.5'],
  [{ 'repo/.terraform-version': 'min-required' }, '1.6.0'],
  [{ 'repo/.terraform-version': 'min-required', [`${APP}/more.tf`]: requires('> 1.6.0') }, '1.6.1'],
  [{ 'repo/.terraform-version': 'min-required', [`${APP}/main.tf`]: requires('>= 0.13') }, '1.5.7'],
])('with %j, auto takes Terraform %s', (files, version) => {
  expect(newestWanted(RELEASES, wantedWith(files))).toBe(version);
});

test.each([
  [{ [`${APP}/main.tf`]: requires('~> 1.7.0') }, '1.7.5', '1.15.5'],
  [{ [`${APP}/main.tf`]: requires('>= 1.16'), [`${APP}/own.tofu`]: requires('< 1.13') }, undefined, '1.12.3'],
  [{ [`${APP}/main.tofu`]: requires('~> 1.7.0') }, '1.7.5', undefined],
  [{ [`${APP}/main.tf`]: requires('~> 1.7.0') + language('< 1.13') }, '1.12.3', undefined],
  [{ [`${APP}/main.tf`]: language('< 1.12') }, undefined, undefined],
  [{ [`${APP}/more.tf.json`]: '{"language": {"compatible_with": {"opentofu": "~> 1.12.0"}}}' }, '1.12.3', undefined],
])('with %j, auto takes OpenTofu %s, or else %s', (files, first, second) => {
  const { otherwise, ...preferred } = wantedWith(files, 'opentofu');
  expect([newestWanted(RELEASES, preferred), otherwise && newestWanted(RELEASES, otherwise)]).toEqual([first, second]);
});

test.each([
  [{ 'repo/.terraform-version': 'newest' }, '"newest" in repo/.terraform-version is neither a version'],
  [{ 'repo/.terraform-version': 'latest:(' }, 'in repo/.terraform-version is not a regular expression'],
  [{ 'repo/.terraform-version': 'min-required', [`${APP}/main.tf`]: '' }, 'needs a required_version'],
])('%j is refused by its name', (files, message) => {
  expect(() => wanted(files)).toThrow(message);
});
