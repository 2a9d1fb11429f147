// plan.html of a real plan, in a real browser.
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { s3 } from '../support/backends.ts';
import { DESKTOP, PHONE, startBrowser } from '../support/browser.ts';
import { cleanEnv, freshDir, project, read, writeFiles } from '../support/machine.ts';
import { repo, resource } from '../support/resource.ts';

const MARKUP = '</script><img src=x onerror=alert(1)>';
const SECRET = 'hunter2-hunter2';

const stack = (release, more) =>
  repo(
    `variable "password" {}
resource "terraform_data" "network" { triggers_replace = ${release} }
locals { network = terraform_data.network.id }
module "app" {
  source  = "./app"
  network = local.network
}
resource "terraform_data" "monitor" { depends_on = [module.app] }
resource "terraform_data" "unrelated" {}
${more}`,
    { 'repo/app/main.tf': 'variable "network" {}\nresource "terraform_data" "server" { input = var.network }' },
  );
const BEFORE = stack(1, `resource "terraform_data" "old" { for_each = toset(["${MARKUP}"]) }`);
const AFTER = stack(
  2,
  `resource "terraform_data" "new" {
  for_each = toset([var.password])
  input    = ["${MARKUP}", var.password]
}`,
);
const OLD = `terraform_data.old["${MARKUP}"]`;

let infra: ReturnType<typeof resource>;
let file: string;

beforeAll(async () => {
  infra = resource(s3(), { vars: { password: SECRET }, guard: { protect: ['terraform_data.network'] } });
  await infra.apply(BEFORE);
  const cwd = join(writeFiles(freshDir(), AFTER), 'repo');
  const git = (...args) => execa('git', ['-c', 'user.name=team', '-c', 'user.email=t@example.com', ...args], { cwd });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', `Add ${MARKUP}`]]) await git(...args);
  file = join((await infra.plan({ repo: { dir: cwd } })).dir, 'plan.html');
});

const visible = (page, selector) =>
  page.evaluate(
    (wanted) =>
      [...document.querySelectorAll(wanted)].filter((each) => each.checkVisibility()).map((each) => each.textContent),
    selector,
  );
const rows = (page) => visible(page, '.change > summary code');

/** The texts whose contrast with their background is below WCAG's 4.5. */
function faintTexts() {
  const channels = (colour) => colour.match(/[\d.]+/g).map((each) => each / (colour.startsWith('rgb') ? 255 : 1));
  const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  const light = (colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, by, at) => sum + by * linear(channels(colour)[at]), 0.05);
  const behind = (element) => {
    const { backgroundColor } = getComputedStyle(element);
    return backgroundColor === 'rgba(0, 0, 0, 0)' ? behind(element.parentElement) : backgroundColor;
  };
  return [...document.querySelectorAll('main :not(svg *)')]
    .filter((element) => {
      const ratio = light(getComputedStyle(element).color) / light(behind(element));
      return element.textContent.trim() !== '' && !(Math.max(ratio, 1 / ratio) >= 4.5);
    })
    .map(({ textContent }) => textContent);
}

test('the page is masked', () => {
  expect(read(file)).not.toContain(SECRET);
  expect(read(file)).toContain('terraform_data.new[&quot;&lt;sensitive&gt;&quot;] will be created');
});

test('show --html writes the same page', async () => {
  const pipeline = { resources: [{ name: 'infra', type: 'terraform', source: { ...infra.source, vars: '((vars))' } }] };
  const cwd = writeFiles(freshDir(), { 'pipeline.yml': JSON.stringify(pipeline) });
  const show = (to) =>
    execa(join(project, 'dist/concourse-terraform'), ['show', 'pipeline.yml', 'infra', '--html', to], {
      ...{ cwd, env: cleanEnv(), extendEnv: false, reject: false, all: true },
    });
  expect((await show('out.html')).all).toMatch(/^Wrote the page of \S+ to out.html.$/);
  expect(read(cwd, 'out.html')).toBe(read(file));
  expect((await show('no/such/out.html')).stderr).toContain('--html needs a file that can be written');
});

describe('in a browser', () => {
  let browser: Awaited<ReturnType<typeof startBrowser>>;
  beforeAll(async () => {
    browser = await startBrowser();
  });
  afterAll(() => browser?.stop());

  test("it fetches nothing, logs no error, and shows users' markup as text", async () => {
    const events = [];
    browser.page.on('request', (request) => /^(file|data):/.test(request.url()) || events.push(request.url()));
    for (const name of ['dialog', 'pageerror', 'console']) browser.page.on(name, () => events.push(name));
    const page = await browser.open(file);
    await page.click('button');
    expect(await page.$$eval('[src], [href]:not(a, [href="data:,"]), img', (all) => all.length)).toBe(0);
    expect((await visible(page, 'dd'))[0]).toContain(`Add ${MARKUP}`);
    expect(await rows(page)).toContain(OLD);
    expect((await visible(page, 'pre .create')).join()).toContain(`+ "${MARKUP}",`);
    expect(events).toEqual([]);
  });

  test.each([
    ['a desktop', DESKTOP],
    ['a phone', PHONE],
  ])('on %s, the first screen has the verdict, the commit, the counts and the losses', async (_, viewport) => {
    const page = await browser.open(file, viewport);
    const first = await page.$$eval('.verdict, dd, .counts li, #losses li', (all) =>
      all.filter((each) => each.getBoundingClientRect().bottom <= innerHeight).map((each) => each.textContent),
    );
    expect(first).toEqual([
      'Guard: refuse',
      expect.stringMatching(/^[0-9a-f]{12} Add .* by team$/),
      ...['1 to delete', '1 to replace', '1 to create', '1 to update'],
      expect.stringContaining(OLD),
      expect.stringContaining('terraform_data.network forced by triggers_replace'),
    ]);
    await page.click('button');
    expect(await page.$eval('html', (root) => root.scrollWidth - root.clientWidth)).toBe(0);
  });

  test('changes are grouped by module, folded, and legible', async () => {
    const page = await browser.open(file);
    expect(await visible(page, '.module h3')).toEqual(['Root module', 'module.app']);
    expect(await visible(page, '.change pre')).toEqual([]);
    expect(await page.evaluate(faintTexts)).toEqual([]);
  });

  test('a keyboard can search, filter by action and unfold', async () => {
    const page = await browser.open(file);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await page.keyboard.type('/DATA.ne');
    expect(await rows(page)).toEqual(['terraform_data.network', 'terraform_data.new["<sensitive>"]']);
    expect(await visible(page, '.module h3, #shown')).toEqual(['2 of 4', 'Root module']);
    await press('Tab', 'ArrowRight');
    expect(await visible(page, '#none')).toEqual(['No change matches.']);
    await press('ArrowRight', 'Tab', 'Tab', 'Tab', 'Enter');
    expect(await rows(page)).toEqual(['terraform_data.network']);
    expect(await visible(page, '.change .update')).toEqual([expect.stringContaining('triggers_replace = 1 -> 2')]);
  });

  test('a link to a change unfolds it, even if the filter hid it', async () => {
    const page = await browser.open(file);
    await page.type('[type=search]', 'server');
    await page.click('#losses a');
    expect(await visible(page, '.change pre')).toEqual([expect.stringContaining(`${OLD} will be destroyed`)]);
  });

  test('the picture shows the reach of a replacement, through a local and a module', async () => {
    const page = await browser.open(file);
    const titles = (selector) => page.$$eval(`${selector} title`, (all) => all.map((each) => each.textContent));
    await page.$eval('.box.replace a', (link) => link.focus());
    expect(await titles('.box.reached:not(.dim)')).toEqual([
      'terraform_data.network: replace; 2 resources depend on it',
      'module.app.terraform_data.server: update; 1 resource depends on it',
      'terraform_data.monitor: unchanged; 0 resources depend on it',
    ]);
    expect(await titles('.box.dim')).toEqual([expect.stringContaining('.old'), expect.stringContaining('.new')]);
    expect(await page.$$eval('.arrow.reached', (all) => all.map((each) => each.getBBox().width > 20))).toEqual([
      true,
      true,
    ]);
  });
});

test('in the dark and without JavaScript, all can be read, and no dead control is shown', async () => {
  const browser = await startBrowser({ dark: true, javascript: false });
  try {
    const page = await browser.open(file);
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(15, 19, 24)');
    expect(await page.evaluate(faintTexts)).toEqual([]);
    expect(await visible(page, 'form')).toEqual([]);
    expect(await visible(page, '.box')).toHaveLength(5);
    expect(await rows(page)).toHaveLength(4);
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    expect(await visible(page, '.change pre')).toEqual([expect.stringContaining('will be destroyed')]);
  } finally {
    await browser.stop();
  }
});
