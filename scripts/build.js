// Bundles the executables into dist/. Start-up time is most of what a check or a get costs, and it shapes this build.
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import standalone from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';
import { importSource, root } from './import-source.js';

const dist = join(root, 'dist');
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const ENTRIES = { check: 'check', in: 'in', out: 'out', 'concourse-terraform': 'cli' };

const { ajv } = await importSource('src/options/validators.ts');
const precompiledValidators = {
  name: 'precompiled-validators',
  setup(builder) {
    const contents = standalone(ajv, { source: 'source', put: 'put', get: 'get' });
    builder.onLoad({ filter: /src\/options\/validators\.ts$/ }, () => ({ contents, resolveDir: root }));
  },
};

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
for (const [name, entry] of Object.entries(ENTRIES)) {
  await build({
    absWorkingDir: root,
    entryPoints: [`src/${entry}.ts`],
    outdir: join(dist, 'lib', entry),
    bundle: true,
    // What is imported on demand, such as ssh2, is then not even parsed by a step that does not need it.
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    mainFields: ['module', 'main'],
    minifySyntax: true,
    minifyWhitespace: true,
    legalComments: 'external',
    // ssh2 works without its native add-ons.
    external: ['cpu-features', '*.node'],
    define: { __dirname: '"/"', PACKAGE_VERSION: JSON.stringify(version) },
    banner: {
      js: "import{createRequire as __require_for}from'node:module';const require=__require_for(import.meta.url);",
    },
    plugins: [precompiledValidators],
    logLevel: 'warning',
  });
  writeFileSync(join(dist, name), `#!/usr/bin/env node\nimport './lib/${entry}/${entry}.js';\n`);
  chmodSync(join(dist, name), 0o755);
}
writeFileSync(join(dist, 'package.json'), '{ "type": "module" }\n');

const { schemas } = await importSource('src/options/schema.ts');
const schema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'Options of concourse-terraform-resource',
  type: 'object',
  properties: {
    source: { $ref: '#/definitions/source' },
    params: { anyOf: [{ $ref: '#/definitions/put' }, { $ref: '#/definitions/get' }] },
    get_params: { $ref: '#/definitions/get' },
  },
  definitions: schemas,
};
writeFileSync(join(dist, 'schema.json'), `${JSON.stringify(schema, null, 2)}\n`);
