// Stores what a release writes under test/fixtures. See "Stored formats" in docs/architecture.md.
import { importSource } from './import-source.js';

await importSource('test/support/make-fixtures.ts');
