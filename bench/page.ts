import { statSync } from 'node:fs';
import { join } from 'node:path';
import { s3 } from '../test/support/backends.ts';
import { startBrowser } from '../test/support/browser.ts';
import { resource } from '../test/support/resource.ts';
import { median, printTable, timed } from './measure.ts';

const [MODULES, EACH, TARGET_MS] = [50, 100, 2000];

/** Each module depends on an earlier one, so that the picture has arrows. */
const call = (index) =>
  `module "m${index}" {\n source = "./m"\n after = ${index === 0 ? '""' : `module.m${Math.floor((index - 1) / 3)}.id`}\n}\n`;
const INPUTS = {
  'repo/main.tf': Array.from({ length: MODULES }, (_, index) => call(index)).join(''),
  'repo/m/main.tf': `variable "after" {}
resource "terraform_data" "it" {
  count = ${EACH}
  input = { name = "server-\${count.index}", size = "large", after = var.after, tags = { team = "web", tier = "app" } }
}
output "id" { value = terraform_data.it[0].id }`,
};

/** Waits for the frame that shows the last change, and tells how many changes it shows. */
const painted = (page) =>
  page.evaluate(
    () =>
      new Promise((done) =>
        requestAnimationFrame(() => setTimeout(() => done(document.querySelectorAll('.change:not([hidden])').length))),
      ),
  );

/** Times the page of a real plan in Firefox, from each action until its result is painted. */
export async function largePage() {
  const file = join((await resource(s3()).plan(INPUTS)).dir, 'plan.html');
  const { open, page, stop } = await startBrowser();
  const search = (text) =>
    page.$eval(
      '[type=search]',
      (field, value) => Object.assign(field, { value }).dispatchEvent(new Event('input', { bubbles: true })),
      text,
    );
  const actions = {
    Open: [() => open(file), MODULES * EACH],
    'Search for one module': [() => search('m7.'), EACH],
    'Clear the search': [() => search(''), MODULES * EACH],
    'Filter by action': [() => page.$eval('[value=create]', (choice) => choice.click()), MODULES * EACH],
    'Unfold all': [() => page.$eval('button', (button) => button.click()), MODULES * EACH],
  };
  const times = Object.fromEntries(Object.keys(actions).map((name) => [name, []]));
  try {
    for (let round = 0; round < Number(process.env.ROUNDS ?? 5); round++) {
      await page.goto('about:blank');
      for (const [name, [act, expected]] of Object.entries(actions)) {
        const { ms, result } = await timed(() => act().then(() => painted(page)));
        if (result !== expected) throw new Error(`${name}: ${result} changes are shown, and not ${expected}.`);
        times[name].push(ms);
      }
    }
  } finally {
    await stop();
  }
  const rows = Object.entries(times).map(([name, all]) => [name, Math.round(median(all))]);
  printTable(`plan.html with 5,000 changes, ${(statSync(file).size / 2 ** 20).toFixed(1)} MiB`, ['Action', 'ms'], rows);
  const together = rows[0][1] + rows[1][1];
  return together > TARGET_MS ? [`plan.html opens and filters in ${together} ms, above ${TARGET_MS}`] : [];
}
