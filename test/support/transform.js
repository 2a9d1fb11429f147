import { transformSync } from 'esbuild';

export default {
  process(source, sourcefile) {
    const loader = sourcefile.endsWith('.asc') ? 'text' : 'ts';
    return transformSync(source, { loader, format: 'esm', target: 'node20', sourcemap: 'both', sourcefile });
  },
};
