import { randomBytes } from 'node:crypto';
import { s3 } from '../test/support/backends.ts';
import { repo, resource, running } from '../test/support/resource.ts';
import { counted, median, printTable } from './measure.ts';

const [VALUES, LINES, PAIRS, TARGET] = [4000, 20_000, 5, 2];

/** The processor time of our own process in one apply with a long log, with its values marked as sensitive and without. */
export async function secrets() {
  const values = Array.from({ length: VALUES }, () => randomBytes(12).toString('hex'));
  const cpu = async (sensitive) => {
    const main = `variable "values" { sensitive = ${sensitive} }\n${running('it', `seq -f 'line %g of a long and ordinary log' ${LINES}`)}`;
    const params = { terraform_source: 'repo', vars: { values } };
    return (await counted('out', { source: resource(s3()).source, params }, repo(main))).cpu;
  };
  const pairs = [];
  while (pairs.length < PAIRS) pairs.push([await cpu(true), await cpu(false)]);
  const ratio = median(pairs.map(([secret, plain]) => secret / plain));
  const times = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  printTable(
    `${VALUES} values and ${LINES} lines of log`,
    ['Sensitive, CPU ms', 'Not sensitive, CPU ms', 'Ratio', 'Target'],
    [[...times, ratio.toFixed(2), TARGET]],
  );
  return ratio > TARGET ? [`masking: ${ratio.toFixed(2)}, above ${TARGET}`] : [];
}
