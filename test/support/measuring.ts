import { join } from 'node:path';
import { freshDir, read, writeFiles } from './machine.ts';

/** With `env`, a step notes its own peak memory and processor time as it exits. Its children are not counted. */
export function measuring() {
  const dir = freshDir();
  writeFiles(dir, {
    'probe.cjs': `const fs = require('node:fs');
      process.on('exit', () => fs.writeFileSync(${JSON.stringify(join(dir, 'usage'))}, JSON.stringify({
        kib: Number(/VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1]), ...process.cpuUsage() })));`,
  });
  const usage = () => {
    const { kib, user, system } = JSON.parse(read(dir, 'usage'));
    return { mib: Math.round(kib / 1024), cpu: Math.round((user + system) / 1000) };
  };
  return { env: { NODE_OPTIONS: `--require=${join(dir, 'probe.cjs')}` }, usage };
}
