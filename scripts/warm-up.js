import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { execa } from 'execa';
import { ZipFile } from 'yazl';

const RECORDER = `
  const [lib, name] = process.argv.splice(2);
  process.argv[2] = process.argv[1];
  const load = require(lib + '/load.cjs');
  load(name);
  process.on('exit', () => {
    for (const [each, { script }] of load.loaded) require('node:fs').writeFileSync(lib + '/' + each + '.cache', script.createCachedData());
  });`;

const PLAN = {
  terraform_version: '9.9.9',
  resource_changes: [
    {
      address: 'none.none["none"]',
      mode: 'managed',
      change: { actions: ['update'], before: { none: '' }, after: { none: '' }, after_sensitive: {} },
    },
  ],
};

const STATE = JSON.stringify({ version: 4, serial: 1, lineage: 'none', outputs: { none: { value: '' } } });

const ENGINE = `#!/bin/sh
for word; do case $word in -out=*) cp "$0.plan" "\${word#-out=}" ;; esac; done
case $1 in state) echo '${STATE}' && exit ;; esac
case $1 in plan) printf '\\nPlan:\\n\\n  # none.none["none"] will be updated\\n      ~ none = ""\\n' && exit ;; esac
echo '${JSON.stringify(PLAN)}'
`;

/**
 * V8 compiles a function when it is first called. So the main job runs once, against stand-ins for S3 on loopback and
 * for the engine, and each step's cache keeps what it compiled on the way.
 */
export async function writeCodeCaches(lib) {
  const server = await standInForS3(new Map([['/none/none', STATE]]));
  const dir = join(lib, 'warm-up');
  mkdirSync(join(dir, 'repo'), { recursive: true });
  writeFileSync(
    join(dir, 'repo/main.tf'),
    'variable "none" {\n  default = "none"\n}\nresource "none" "none" {\n  none = var.none\n}\n',
  );
  writeFileSync(join(dir, 'engine'), ENGINE, { mode: 0o755 });
  const plan = new ZipFile();
  plan.addBuffer(Buffer.from(STATE), 'tfstate');
  plan.end();
  writeFileSync(join(dir, 'engine.plan'), await buffer(plan.outputStream));

  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const backend_config = {
    bucket: 'none',
    key: 'none',
    endpoint,
    use_path_style: true,
    access_key: 'none',
    secret_key: 'none',
  };
  const source = { env_name: 'default', engine_path: join(dir, 'engine'), backend_type: 's3', backend_config };
  const run = async (name, request, place = dir) => {
    const options = {
      input: JSON.stringify({ source, ...request }),
      env: { PATH: process.env.PATH },
      extendEnv: false,
    };
    return JSON.parse((await execa(process.execPath, ['-e', RECORDER, place, lib, name], options)).stdout);
  };
  try {
    const { version } = await run('out', { params: { terraform_source: 'repo', vars: { none: '' }, plan_only: true } });
    await run('in', { version }, join(dir, 'plan'));
    await run('out', { params: { plan: 'plan' } });
    await run('check', { version });
  } finally {
    server.close();
    rmSync(dir, { recursive: true });
  }
}

async function standInForS3(objects) {
  const server = createServer(async (request, response) => {
    const key = request.url.split('?')[0];
    const body = await buffer(request);
    const fail = (status, code) => response.writeHead(status).end(`<Error><Code>${code}</Code></Error>`);
    if (request.headers['if-none-match'] && objects.has(key)) return fail(412, 'PreconditionFailed');
    if ((request.headers['if-match'] ?? '"none"') !== '"none"') return fail(412, 'PreconditionFailed');
    if (request.method === 'PUT') objects.set(key, body);
    if (!objects.has(key)) return fail(404, 'NoSuchKey');
    response.writeHead(200, { etag: '"none"', 'last-modified': new Date().toUTCString() });
    response.end(request.method === 'GET' ? objects.get(key) : '');
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return server;
}
