import { transformSync } from 'esbuild';

export default {
  process: (source, sourcefile) =>
    transformSync(source, { loader: 'ts', format: 'esm', target: 'node20', sourcemap: 'both', sourcefile }),
};
