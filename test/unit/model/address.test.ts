import { expect, test } from '@jest/globals';
import { isImportedBy } from '../../../src/inputs/imports.ts';
import { normalAddress, parsePattern } from '../../../src/model/address.ts';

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
  ['a.b["x\u3000y"]', 'a.b["x\\u3000y"]', true],
  ['a.b["\\u0041\\U000000E9"]', 'a.b["A\u00e9"]', true],
  ['a.b["e\u0301"]', 'a.b["\u00e9"]', true],
  ['a.b["x\ty"]', 'a.b["x\\ty"]', true],
  ['a.b["x y"]', 'a.b["x\\u3000y"]', false],
  ['a.b["\\\\u3000"]', 'a.b["\\u3000"]', false],
  ['a.b["$${x}"]', 'a.b["$$${x}"]', false],
  ['a.b[01]', 'a.b[1]', true],
  ['a.b["1"]', 'a.b[1]', false],
  ['module.m["\u00a0"]', 'module.m["\\u00a0"].a.b', true],
])('the pattern %s and the address %s: %s', (pattern, address, matches) => {
  expect(parsePattern(pattern).instances.test(address)).toBe(matches);
});

test('a pattern with an escape that HCL lacks is refused', () => {
  expect(() => parsePattern('a.b["C:\\data"]')).toThrow('not an address pattern');
});

test('an address that an earlier release stored has the normal spelling of its value', () => {
  expect(normalAddress('a.b["\u3000\\b"]')).toBe('a.b["\\u3000\\u0008"]');
});

test.each([
  ['a.b[ "x\\u3000y" ]', 'a.b["x\u3000y"]', true],
  ['a.b["x y"]', 'a.b["xy"]', false],
  ['a.b["$5"]', 'a.b["other"]', false],
  ['a.b["x-${each.key}"]', 'a.b["x-1"]', true],
  ['module.m[var.keys[each.key]].a.b', 'module.m["x"].a.b', true],
  ['a.c[each.key]', 'a.b["x"]', false],
])('an import block to %s may be for %s: %s', (to, address, same) => {
  expect(isImportedBy(to, address)).toBe(same);
});
