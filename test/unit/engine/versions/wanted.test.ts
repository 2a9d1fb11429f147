import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { wantedByModule } from '../../../../src/engine/versions/wanted.ts';
import { freshDir, writeFiles } from '../../../support/machine.ts';

const requires = (text) => `terraform {\n  required_version = "${text}"\n}\n`;

function wanted(files, kind = 'terraform') {
  const dir = writeFiles(freshDir(), { 'repo/stacks/app/main.tf': requires('>= 1.6'), ...files });
  return wantedByModule(join(dir, 'repo/stacks/app'), join(dir, 'repo'), kind).text;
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

test('a version file that cannot be understood is refused by its name', () => {
  expect(() => wanted({ 'repo/.terraform-version': 'min-required' })).toThrow(
    '"min-required" in repo/.terraform-version is neither a version',
  );
});
