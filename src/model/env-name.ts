import { Failure } from '../runtime/failure.ts';

/** Workspaces whose names start with this hold our stored objects. */
export const RESERVED_PREFIX = 'concourse-tf-';

/** What the engines allow in a workspace name, except a leading hyphen, which they would take for a flag. */
const WORKSPACE_NAME = /^(?!-|\.\.?$)[\w.~$&+=:@-]{1,200}$/;

export function envName(given: string | number): string {
  const name = String(given).trim().replaceAll(' ', '-');
  if (!WORKSPACE_NAME.test(name)) {
    throw new Failure(
      `${JSON.stringify(name.slice(0, 220))} cannot name an environment. A name has 1 to 200 letters, digits or ` +
        'characters out of -_.~$&+=:@, does not start with a hyphen, and is not "." or "..".',
    );
  }
  if (name.startsWith(RESERVED_PREFIX)) {
    throw new Failure(`"${name}" cannot name an environment: "${RESERVED_PREFIX}" is reserved for stored plans.`);
  }
  return name;
}
