import { expect, test } from '@jest/globals';
import { readModule } from '../../../src/config/modules.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

const resource = (lifecycle, command) =>
  `resource "a" "b" {\n  lifecycle {\n${lifecycle}\n  }\n  provisioner "local-exec" {\n${command}\n  }\n}\n`;

test("an override's lifecycle is merged by argument, and its other blocks replace the resource's own", () => {
  const dir = writeFiles(freshDir(), {
    'main.tf': resource('ignore_changes = [tags]\nprevent_destroy = true', 'command = "old"\nquiet = true'),
    'override.tf': resource('prevent_destroy = false', 'command = "new"'),
  });
  const [{ blocks }] = readModule(dir, 'terraform');
  expect(blocks.map(({ attributes }) => [...attributes].map(([name, { text }]) => `${name} = ${text}`))).toEqual([
    ['ignore_changes = [tags]', 'prevent_destroy = false'],
    ['command = "new"'],
  ]);
});
