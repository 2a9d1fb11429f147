import { expect, test } from '@jest/globals';
import { parsePattern } from '../../../src/model/address.ts';

test.each([
  ['aws_instance.web', 'aws_instance.web[3]', true],
  ['aws_instance.web', 'aws_instance.web2', false],
  ['aws_instance.web', 'module.app.aws_instance.web', false],
  ['aws_instance.web.*', 'aws_instance.web["a"]', true],
  ['aws_instance.web[*]', 'aws_instance.web[0]', true],
  ['aws_instance.web[1]', 'aws_instance.web[10]', false],
  ['aws_instance.web["a.b"]', 'aws_instance.web["a.b"]', true],
  ['aws_instance.web["a.b"]', 'aws_instance.web["axb"]', false],
  ['aws_db_instance.*', 'aws_db_instance.main[0]', true],
  ['module.app', 'module.app["x"].module.db.aws_instance.web', true],
  ['module.app', 'module.application.aws_instance.web', false],
  ['module.app["x"].aws_instance.web[0]', 'module.app["y"].aws_instance.web[0]', false],
])('the pattern %s and the address %s: %s', (pattern, address, matches) => {
  expect(parsePattern(pattern).instances.test(address)).toBe(matches);
});
