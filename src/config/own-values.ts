import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { EngineKind } from '../model/engine.ts';
import type { Assignment } from '../model/variables.ts';
import { fileText } from '../runtime/files.ts';
import { jsonIn, toJson } from '../runtime/json.ts';
import { blocksOf, readModule } from './modules.ts';
import { type Block, scanHcl } from './scanner.ts';

/** The values that a root module gives its variables by itself: defaults, and automatic variables files. */
export function ownValues(dir: string, engine: EngineKind): Assignment[] {
  const fromHcl = (name: string, text: string): Assignment => ({ name, text, form: 'hcl', file: '', line: 0 });
  const inFile = (file: string): Assignment[] => {
    const text = fileText(join(dir, file), file);
    if (!file.endsWith('.json'))
      return [...scanHcl(text, file).attributes].map(([name, value]) => fromHcl(name, value.text));
    return Object.entries(jsonIn(text) ?? {}).map(([name, value]) => ({ name, text: toJson(value), form: 'json' }));
  };
  const defaultOf = ({ labels: [name = ''], attributes }: Block): Assignment[] => {
    try {
      return [fromHcl(name, attributes.get('default')?.text ?? '')];
    } catch {
      // A default in a `.tf.json` file need not parse as a template. The plan's JSON will have its value.
      return [];
    }
  };
  return [
    ...blocksOf(readModule(dir, engine), 'variable').flatMap(defaultOf),
    ...readdirSync(dir)
      .filter((name) => /(^terraform|\.auto)\.tfvars(\.json)?$/.test(name))
      .flatMap(inFile),
  ];
}
