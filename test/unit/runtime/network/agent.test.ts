import { expect, test } from '@jest/globals';
import { bypassesProxy } from '../../../../src/runtime/network/agent.ts';

test.each([
  ['http://localhost:9000', '', true],
  ['http://127.0.0.9', '', true],
  ['https://s3.example.com', '', false],
  ['https://s3.example.com', 'other.org, example.com', true],
  ['https://s3.example.com', 'ample.com', false],
  ['https://s3.example.com', 's3.example.com:8443', false],
  ['https://10.1.2.3', '10.0.0.0/8', true],
  ['https://10.1.2.3', '10.0.0.0/255.0.0.0', false],
  ['https://10.1.2.3', '10.0.0.0/33', false],
  ['https://s3.example.com', '*', true],
])('%s with no_proxy "%s" goes direct: %s', (url, noProxy, direct) => {
  expect(bypassesProxy(new URL(url), noProxy)).toBe(direct);
});
