import { DirectStates } from '../native/states.ts';
import type { States } from '../store.ts';
import type { Bucket } from './bucket.ts';

/** The states, where the s3 backend keeps them. */
export class S3States extends DirectStates {
  constructor(bucket: Bucket, throughEngine: States['read']) {
    const { key, workspace_key_prefix: folder = 'env:' } = bucket.settings;
    const [prefix, suffix] = [folder ? `${folder}/` : '', `/${key}`];
    const keyOf = (workspace: string): string => (workspace === 'default' ? key : prefix + workspace + suffix);
    super(
      {
        read: (workspace, length) => bucket.read(keyOf(workspace), length),
        listed: (workspace) => bucket.listed(keyOf(workspace)),
        list: async () =>
          (await bucket.list(prefix))
            .filter((name) => name.endsWith(suffix))
            .map((name) => name.slice(0, -suffix.length)),
      },
      throughEngine,
    );
  }
}
