import type { StateFiles } from '../native/states.ts';
import type { Bucket } from './bucket.ts';

/** The states, where the s3 backend keeps them. */
export function stateFilesIn(bucket: Bucket): StateFiles {
  const { key, workspace_key_prefix: folder = 'env:' } = bucket.settings;
  const [prefix, suffix] = [folder ? `${folder}/` : '', `/${key}`];
  const keyOf = (workspace: string): string => (workspace === 'default' ? key : prefix + workspace + suffix);
  return {
    get: (workspace, read, length) => bucket.get(keyOf(workspace), read, length),
    listed: (workspace) => bucket.listed(keyOf(workspace)),
    list: async () =>
      (await bucket.list(prefix)).filter((name) => name.endsWith(suffix)).map((name) => name.slice(0, -suffix.length)),
  };
}
