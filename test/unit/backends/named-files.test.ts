import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { passwordFile } from '../../../src/backends/native/pg-settings.ts';
import { readNamedText } from '../../../src/backends/settings.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

const saved = (content) => join(writeFiles(freshDir(), { file: content }), 'file');

describe.each([
  ['credentials', (file) => readNamedText(file, 'credentials')],
  ['password file', (file) => passwordFile({ passfile: file }, {}).trim()],
])("a backend's %s", (name, read) => {
  test.each(['pä55', 'pä55\n', '\ufeffpä55\r\n'])('is the same when saved as %j', (text) => {
    expect(read(saved(text))).toBe('pä55');
  });

  test.each(['\ufeffpä55', 'pä55'])('is refused by name in UTF-16: %j', (text) => {
    expect(() => read(saved(Buffer.from(text, 'utf16le')))).toThrow(`The backend's ${name} is not UTF-8 text`);
  });
});
