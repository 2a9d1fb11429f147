import { isEmpty, type State } from '../../model/state.ts';
import type { Checkout } from '../prepare/checkout.ts';

/** Someone who has never used workspaces has their state in `default`. A new `env_name` would build it all again. */
export async function noteOnDefault({ workdir }: Checkout, state: State | undefined): Promise<string | undefined> {
  const count = workdir && isEmpty(state) ? await workdir.instancesInDefault() : 0;
  if (count === 0) return undefined;
  return (
    `"${workdir?.envName}" is a new environment, and the "default" workspace of this backend holds resources (${count}).\n` +
    'If those are the ones that you mean to manage, this plan would create them a second time.\n' +
    'To adopt them, set "env_name: default".'
  );
}
