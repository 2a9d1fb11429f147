import { stringify } from 'yaml';
import { examine } from '../../src/cli/lint/lint.ts';
import { parsePipeline } from '../../src/cli/pipeline.ts';

/** Lint's warnings for these jobs, each given as its plan or as a whole. The resources `infra` and `twin` have `source`. */
export function warningsFor(source, jobs, more = {}) {
  const text = stringify({
    resources: ['infra', 'twin'].map((name) => ({ name, type: 'terraform', source })),
    jobs: Object.entries(jobs).map(([name, job]) => ({ name, ...(Array.isArray(job) ? { plan: job } : job) })),
    ...more,
  });
  return examine(parsePipeline(text, 'p.yml')).warnings.map(({ message }) => message);
}
