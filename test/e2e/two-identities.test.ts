// The backend's credential stays out of stored plans and out of the providers' environment, where they may have their own.
import { generateKeyPairSync } from 'node:crypto';
import { afterAll, expect, test } from '@jest/globals';
import { withoutCredentials } from '../../src/backends/credentials.ts';
import { typeOf } from '../../src/backends/registry.ts';
import { pg } from '../support/backends.ts';
import { APPLICATION, AZURE_SECRET, azurerm, gcs, stopEmulators, tls } from '../support/emulators.ts';
import { ENGINES, repo, resource, running, trace } from '../support/resource.ts';
import { storedBytes } from '../support/stored.ts';

afterAll(stopEmulators);

const keyLine = (await tls()).key.split('\n')[3];
const bySecret = () => azurerm({ ...APPLICATION, client_secret: AZURE_SECRET });
const CASES = [
  ['gcs credentials', gcs, keyLine, 'GOOGLE_CREDENTIALS'],
  ['azurerm client_secret', bySecret, AZURE_SECRET, 'ARM_CLIENT_SECRET'],
  [
    'azurerm oidc_token',
    () => azurerm({ ...APPLICATION, use_oidc: true, oidc_token: 'own-token' }),
    'own-token',
    'ARM_OIDC_TOKEN',
  ],
  ["pg's password", pg, 'pg-secret', 'PG_CONN_STR'],
];

/** Plans and applies, and gives the environment in which a provisioner ran. */
async function environmentIn(infra) {
  const seen = trace();
  const { log } = await infra.applyPlan(await infra.plan(repo(running('it', `env > ${seen.path}`))));
  return { env: seen.lines().join('\n'), log };
}

test.each(ENGINES.flatMap((engine) => CASES.map((each) => [engine, ...each])))(
  'on %s, %s is neither stored nor seen by providers',
  async (engine, _, create, secret, variable) => {
    const backend = await create();
    const infra = resource(backend, { engine, env: { ...backend.source.env, [variable]: 'providers-own' } });
    const { env } = await environmentIn(infra);
    expect(env).toContain(`${variable}=providers-own`);
    expect(env).not.toContain(secret);
    expect(await storedBytes(backend)).not.toContain(secret);
  },
);

test("beside PGPASSWORD the backend's password is still not stored, and the log says who sees it", async () => {
  const infra = resource(pg(), { env: { PGPASSWORD: 'providers-own' } });
  const { env, log } = await environmentIn(infra);
  expect(env).toContain('PGPASSWORD=providers-own');
  expect(log).toContain("the providers can see the backend's password");
  expect(await storedBytes(infra.backend)).not.toContain('pg-secret');
});

test('an engine that has no client_secret_file_path gets the secret through the environment', () => {
  const setup = withoutCredentials({ type: 'azurerm', config: { client_secret: 'hidden' } }, {});
  const older = typeOf(setup).forEngine(setup, 'terraform', '1.9.8', {});
  expect(older).toEqual({ type: 'azurerm', config: {}, env: { ARM_CLIENT_SECRET: 'hidden' }, files: {} });
});

test('a plan that fails gets the line that gives providers a credential', async () => {
  const inputs = repo('output "signed_in" { value = tonumber("no") }');
  const { log } = await resource(await bySecret()).failedApply(inputs, { plan_only: true });
  expect(log).toContain('env: {ARM_CLIENT_SECRET: ((client_secret))}');
});

test("a service account's key is masked line by line as a plain variable", async () => {
  const backend = await gcs();
  const other = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
  const vars = { first: backend.source.backend_config.credentials, second: JSON.stringify({ private_key: other }) };
  const inputs = repo(`variable "first" {}\nvariable "second" {}
    resource "terraform_data" "it" { input = [var.first, var.second, jsondecode(var.first).private_key] }`);
  const plan = await resource(backend).plan(inputs, { vars });
  const shown = [plan.put.log, plan.log, plan.file('plan.txt'), plan.file('plan.md')].join('\n');
  expect(shown).toContain('private_key');
  expect(shown).not.toContain(keyLine);
  expect(shown).not.toContain(other.split('\n')[1]);
});
