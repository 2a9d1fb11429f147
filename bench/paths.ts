// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Terraform's templates
import { s3 } from '../test/support/backends.ts';
import { repo, resource } from '../test/support/resource.ts';
import { counted, median, printTable } from './measure.ts';

const ROUNDS = 5;
const range = (length) => Array.from({ length }, (_, index) => index);

/** Each instance reads one file of the checkout, which has `stored` of them, each in a directory of its own. */
function instances(count, stored) {
  const files = Object.fromEntries(range(stored).map((n) => [`common/team-${n}/file-${n}`, String(n)]));
  const all = Object.fromEntries(range(count).map((n) => [`file-${n}`, { team: `team-${n}` }]));
  const main = `variable "all" { default = ${JSON.stringify(all)} }
    resource "terraform_data" "it" {
      for_each = var.all
      input    = file("../common/${'${each.value.team}/${each.key}'}")
      provisioner "local-exec" { command = "cat ../common/${'${each.value.team}/${each.key}'}" }
    }`;
  return repo(main, files);
}

function templates() {
  const values = (suffix) => JSON.stringify(Object.fromEntries(range(20).map((n) => [`v${n}`, `${suffix}/${n}`])));
  const template = JSON.stringify(Object.fromEntries(range(20).map((n) => [`key${n}`, `\${v${n}}`])));
  const resources = range(6).map(
    (n) => `resource "terraform_data" "t${n}" {
      input = jsondecode(templatefile("\${path.module}/t${n}.json", merge(local.base, local.own, ${values(n)})))
    }`,
  );
  const main = `locals {\n base = ${values('base')}\n own = ${values('own')}\n}\n${resources.join('\n')}`;
  return repo(main, Object.fromEntries(range(6).map((n) => [`repo/t${n}.json`, template])));
}

/** The processor time of our own process in a plan, for configurations that put many paths together. */
export async function paths() {
  const cpu = async (inputs) => {
    const times = [];
    const params = { terraform_source: 'repo', plan_only: true };
    while (times.length < ROUNDS)
      times.push((await counted('out', { source: resource(s3()).source, params }, inputs)).cpu);
    return median(times);
  };
  const fewFiles = await cpu(instances(20, 20));
  const few = await cpu(instances(20, 200));
  const many = await cpu(instances(200, 200));
  const rendered = await cpu(templates());
  printTable(
    'The search for named files, in CPU ms of our own process',
    ['With', '20 instances', '200 instances', 'Ratio', 'Target'],
    [
      ['The same 200 files', few, many, (many / few).toFixed(2), 2],
      ['As many files as instances', fewFiles, many, (many / fewFiles).toFixed(2), ''],
    ],
  );
  console.log(`Six templates: ${rendered} ms. The target is 1000.`);
  return [
    ...(many > 2 * few ? [`paths: 200 instances take ${(many / few).toFixed(2)} times as long as 20`] : []),
    ...(rendered > 1000 ? [`paths: the templates take ${rendered} ms`] : []),
  ];
}
