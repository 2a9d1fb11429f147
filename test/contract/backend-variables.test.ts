import { expect, test } from '@jest/globals';
import { execaSync } from 'execa';
import { withoutCredentials } from '../../src/backends/credentials.ts';
import { BACKENDS_WITH_SECRETS } from '../support/backend-secrets.ts';
import { tool } from '../support/machine.ts';

test.each(BACKENDS_WITH_SECRETS)('the secrets of %s go by variables that both engines know', (_, backend) => {
  const names = Object.keys(withoutCredentials(backend, {}).env);
  for (const engine of ['terraform', 'tofu']) {
    const { stdout } = execaSync('grep', ['-aoF', ...names.flatMap((name) => ['-e', name]), tool(engine)]);
    expect(stdout.split('\n')).toEqual(expect.arrayContaining(names));
  }
});
