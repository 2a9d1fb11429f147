import { connect } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import puppeteer from 'puppeteer-core';
import WebSocket from 'ws';
import { freshDir, isRoot, tool, tools, until, writeFiles } from './machine.ts';

/** Runs beside the browser, and leads a Unix socket to the port on which it is controlled. */
const DOOR = `const net = require('node:net');
const [socket, ...command] = process.argv.slice(2);
require('node:child_process').spawn(command[0], command.slice(1), { stdio: 'ignore' }).on('exit', () => process.exit());
// If the test is killed, this process group goes too.
process.stdin.resume().on('end', () => process.kill(-process.pid, 'SIGKILL'));
net.createServer((near) => {
  const far = net.connect(9222, '127.0.0.1').on('error', () => near.destroy());
  near.on('error', () => far.destroy()).pipe(far).pipe(near);
}).listen(socket);`;

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 667 };

/** Firefox, in a network namespace with only loopback. It opens pages from files. */
export async function startBrowser({ dark = false, javascript = true } = {}) {
  const prefix = join(tools, 'browser');
  const preferences = {
    'layout.css.prefers-color-scheme.content-override': dark ? 0 : 1,
    'javascript.enabled': javascript,
    'font.name.sans-serif.x-western': '"Ubuntu"',
    'font.name.monospace.x-western': '"Source Code Pro"',
    'layout.css.system-ui.enabled': false,
    // The rest spares the processor.
    'dom.ipc.processPrelaunch.enabled': false,
    'browser.startup.page': 0,
    'browser.newtabpage.enabled': false,
    'browser.newtab.preload': false,
    'browser.aboutwelcome.enabled': false,
    'termsofuse.bypassNotification': true,
    'datareporting.policy.dataSubmissionEnabled': false,
  };
  const dir = writeFiles(freshDir(), {
    'door.cjs': DOOR,
    'fonts.conf': `<fontconfig><dir>${prefix}/fonts</dir><cachedir prefix="xdg">fonts</cachedir>
      <alias binding="strong"><family>sans-serif</family><prefer><family>Ubuntu</family></prefer></alias>
      <alias binding="strong"><family>monospace</family><prefer><family>Source Code Pro</family></prefer></alias></fontconfig>`,
    'profile/user.js': Object.entries(preferences)
      .map(([name, value]) => `user_pref("${name}", ${value});\n`)
      .join(''),
  });
  const socket = join(dir, 'socket');
  const up = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  const firefox = [tool('firefox', 'browser'), '--headless', '--remote-debugging-port=9222', '--profile', 'profile'];
  const child = execa(
    'unshare',
    ['--net', ...(isRoot ? [] : ['--map-root-user']), ...up, process.execPath, 'door.cjs', socket, ...firefox],
    {
      cwd: dir,
      env: {
        PATH: '/usr/bin:/bin:/usr/sbin:/sbin',
        HOME: dir,
        LD_LIBRARY_PATH: join(prefix, 'lib'),
        FONTCONFIG_FILE: join(dir, 'fonts.conf'),
        MOZ_CRASHREPORTER_DISABLE: '1',
      },
      extendEnv: false,
      detached: true,
      reject: false,
      stdio: ['pipe', 'ignore', 'ignore'],
    },
  );
  const stop = async () => {
    process.kill(-child.pid, 'SIGKILL');
    await child;
  };
  try {
    const transport = await until(() => transportTo(socket), 'Firefox');
    const browser = await puppeteer.connect({ transport, protocol: 'webDriverBiDi' });
    const page = await browser.newPage();
    const open = async (file, viewport = DESKTOP) => {
      await page.setViewport(viewport);
      await page.goto(pathToFileURL(file).href);
      return page;
    };
    return { open, page, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function transportTo(socket) {
  const web = new WebSocket('ws://127.0.0.1:9222/session', { createConnection: () => connect(socket), maxPayload: 0 });
  const transport = { send: (message) => web.send(message), close: () => web.close() };
  web.on('message', (data) => transport.onmessage?.(String(data))).on('close', () => transport.onclose?.());
  return new Promise((resolve, reject) => web.on('open', () => resolve(transport)).on('error', reject));
}
