import type { BackendType } from './backend-type.ts';

export const pg: BackendType = {
  identity: ['conn_str', 'schema_name'],
  rotating: { conn_str: 'PG_CONN_STR' },
  secretEnv: () => ['PGPASSWORD'],
};
