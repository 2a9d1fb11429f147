import { expect, test } from '@jest/globals';
import { parseListing } from '../../../src/backends/native/azurerm-listing.ts';

const page = (names, marker = '') =>
  `\uFEFF<?xml version="1.0" encoding="utf-8"?><EnumerationResults ContainerName="c"><Blobs>${names
    .map((name) => `<Blob><Name>${name}</Name><Properties><Etag>0x8</Etag></Properties></Blob>`)
    .join('')}</Blobs><NextMarker>${marker}</NextMarker></EnumerationResults>`;

test.each([
  ['007', '007'],
  [' a ', ' a '],
  ['a&amp;b&#39;s&lt;', "a&b's<"],
  ['&amp;lt;', '&lt;'],
])('the blob "%s" is named "%s"', (written, name) => {
  expect(parseListing(page([written]))).toEqual({ names: [name], nextMarker: undefined });
});

test('an empty page may lead to another', () => {
  expect(parseListing(page([], '2!80'))).toEqual({ names: [], nextMarker: '2!80' });
});

test('a full page may hold an entity in each name', () => {
  expect(parseListing(page(Array(5000).fill('r&amp;d'))).names).toEqual(Array(5000).fill('r&d'));
});
