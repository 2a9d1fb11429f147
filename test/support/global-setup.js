import { importSource } from '../../scripts/import-source.js';

export default async () => {
  const { startServers } = await importSource('test/support/servers.ts');
  globalThis.stopServers = await startServers();
};
