import { blocksOf, readModule } from '../../config/modules.ts';
import type { Resource } from '../../config/resources.ts';
import type { Block } from '../../config/scanner.ts';
import { withoutKeys } from '../../model/address.ts';
import type { EngineKind } from '../../model/engine.ts';
import { groupBy } from '../../runtime/maps.ts';
import { creationProvisioners } from './select.ts';

/** Instances of one resource whose provisioners will run again, and those provisioners as they are written. */
export interface Reprovisioned {
  readonly instances: readonly string[];
  readonly lines: readonly string[];
}

/** Left out, because that is where passwords go: the `connection`, `environment`, and what follows `sensitive(`. */
export function describeProvisioners(
  instances: readonly string[],
  resources: readonly Resource[],
  engine: EngineKind,
): Reprovisioned[] {
  return [...groupBy(instances, withoutKeys)].map(([address, group]) => {
    const resource = resources.find((each) => each.address === address);
    const own = resource ? creationProvisioners(resource.block).flatMap(linesOf) : [];
    const locals = resource && own.some((line) => line.includes('local.')) ? readModule(resource.dir, engine) : [];
    return { instances: group, lines: [...own, ...localsUsedBy(own, blocksOf(locals, 'locals'))] };
  });
}

function linesOf({ labels, attributes }: Block): string[] {
  const settings = [...attributes].map(
    ([name, { text }]) => `  ${name} = ${name === 'environment' ? '(not shown)' : shown(text)}`,
  );
  return [`provisioner "${labels[0]}"`, ...settings];
}

function shown(expression: string): string {
  return expression.replace(/\bsensitive\(.*/s, 'sensitive(not shown)');
}

/** A command may stand in a local value, and that may use others. */
function localsUsedBy(expressions: readonly string[], blocks: readonly Block[]): string[] {
  const defined = new Map(blocks.flatMap(({ attributes }) => [...attributes]));
  // The loop reaches what it adds.
  const texts = new Set(expressions);
  for (const text of texts) {
    for (const [, name = ''] of text.matchAll(/\blocal\.([\p{ID_Continue}-]+)/gu)) {
      const value = defined.get(name);
      if (value) texts.add(`local.${name} = ${shown(value.text)}`);
    }
  }
  return [...texts].filter((text) => !expressions.includes(text));
}
