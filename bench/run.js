import { importSource } from '../scripts/import-source.js';

await importSource('bench/main.ts');
