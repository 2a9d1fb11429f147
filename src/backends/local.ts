import { isAbsolute } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import type { BackendType } from './backend-type.ts';

export const local: BackendType = {
  identity: ['path'],
  resolve(config, place) {
    if (process.env.ATC_EXTERNAL_URL) {
      throw new Failure(
        "The local backend cannot be used in Concourse: the state would be lost with the container's disk. " +
          `Set ${place}.backend_type to one that lasts, such as s3, gcs, azurerm or pg.`,
      );
    }
    if (typeof config.path !== 'string' || !isAbsolute(config.path)) {
      throw new Failure(
        `Set ${place}.backend_type, or give the local backend an absolute path in backend_config.path.`,
      );
    }
    return { workspace_dir: `${config.path}.d`, ...config };
  },
};
