// The build replaces this module with the code that ajv generates here, so that no step pays for compiling.
import { Ajv } from 'ajv';
import { schemas } from './schema.ts';

export const ajv = new Ajv({
  allErrors: true,
  allowUnionTypes: true,
  strictTypes: false,
  code: { source: true, esm: true },
});
for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(schema, name);

export const source = ajv.compile(schemas.source);
export const put = ajv.compile(schemas.put);
export const get = ajv.compile(schemas.get);
