import { createServer } from 'node:net';
import { join } from 'node:path';
import { freshDir, isRoot, writeFiles } from './machine.ts';

const INSIDE = `const net = require('node:net');
const [socket, port, ...command] = process.argv.slice(2);
const relay = net.createServer((near) => {
  const far = net.connect(socket).on('error', () => near.destroy());
  near.on('error', () => far.destroy()).pipe(far).pipe(near);
});
relay.listen(port, '127.0.0.1', () =>
  require('node:child_process').spawn(command[0], command.slice(1), { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1)));`;

/**
 * A `wrapper` that runs a step in a network namespace with only loopback, so that a wrong endpoint reaches nothing.
 * `server` is reachable there on its own port, through a Unix socket.
 */
export async function isolated({ server, port }) {
  const dir = writeFiles(freshDir(), { 'inside.cjs': INSIDE });
  const door = createServer((socket) => server.emit('connection', socket)).unref();
  await new Promise((done) => door.listen(join(dir, 'socket'), done));
  const unshare = ['unshare', '--net', ...(isRoot ? [] : ['--map-root-user'])];
  const up = ['sh', '-c', 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', 'sh'];
  return [...unshare, ...up, process.execPath, join(dir, 'inside.cjs'), join(dir, 'socket'), String(port)];
}
