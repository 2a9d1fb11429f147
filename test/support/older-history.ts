// A history as the workspace store wrote it, and the markers that a release of format 2 left in its place.
import { readdirSync } from 'node:fs';
import { read } from './machine.ts';

const FIXTURES = 'test/fixtures/format-1';
export const JOURNAL = 'concourse-tf-journal-prod';
export const versions = JSON.parse(read(FIXTURES, 'versions.json')).workspaces;

/** Each workspace's state. */
export const workspaces = Object.fromEntries(
  readdirSync(`${FIXTURES}/workspaces`).map((name) => [
    name,
    JSON.parse(read(FIXTURES, 'workspaces', name, 'terraform.tfstate')),
  ]),
);
export const journalText = workspaces[JOURNAL].outputs.content.value;

/** With `journal`, the move that wrote it did not end. */
export function marker(journal = undefined) {
  const output = (value) => ({ value, type: 'string', sensitive: true });
  const content = JSON.stringify({
    format: 1000,
    moved_to: 'gs://states/infra/.concourse/journals/prod.json',
    journal,
  });
  return {
    version: 4,
    terraform_version: '1.7.0',
    resources: [],
    serial: 2,
    lineage: '5d0c6c1e-3f0b-4a55-9a43-0d6f1c2b7e18',
    outputs: { env_name: output('prod'), content: output(content) },
  };
}
