import { Failure } from '../runtime/failure.ts';
import type { BackendType } from './backend-type.ts';

/** The `remote` backend and the `cloud` block. */
export const remote: BackendType = {
  resolve(_, place) {
    throw new Failure(
      `The backend in ${place}.backend_type cannot work here: it makes and keeps plans on its own server, so there is ` +
        'no plan file to store, review and apply. Use a backend that only holds state, such as s3, gcs, azurerm or pg.',
    );
  },
};
