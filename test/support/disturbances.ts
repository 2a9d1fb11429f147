import { writeFileSync } from 'node:fs';
import { afterEach } from '@jest/globals';
import { s3 } from './backends.ts';
import { until } from './machine.ts';
import { startProxy } from './proxy.ts';
import { repo, resource, running, trace } from './resource.ts';

const proxies = [];
afterEach(() => {
  for (const proxy of proxies.splice(0)) proxy.stop();
});

export async function behindProxy(config = {}, settings = {}) {
  const proxy = await startProxy();
  proxies.push(proxy);
  return [resource(s3({ endpoints: { s3: proxy.endpoint }, max_retries: 1, ...config }), settings), proxy];
}

/** A configuration whose second resource waits until the test lets it go on. */
export function gated() {
  const [reached, gate] = [trace(), trace()];
  const wait = `${reached.echo('$$ $PPID')}; until [ -e ${gate.path} ]; do sleep 0.1; done`;
  return {
    inputs: repo(
      `resource "terraform_data" "first" {}\n${running('slow', wait, 'depends_on = [terraform_data.first]')}`,
    ),
    runs: () => reached.lines().length,
    reached: async () => (await until(() => reached.lines()[0])).split(' ').map(Number),
    open: () => writeFileSync(gate.path, ''),
  };
}
