import type { EngineKind } from '../model/engine.ts';
import { moduleCalls, readModule } from './modules.ts';
import type { Block } from './scanner.ts';

/** The names that a configuration declares: addresses such as `aws_instance.web` and `var.size`, and attributes as `size =`. */
export function declaredNames(root: string, engine: EngineKind): string[] {
  const dirs = new Set(moduleCalls(root).map(({ dir }) => dir));
  return [...dirs].flatMap((dir) => {
    try {
      return readModule(dir, engine).flatMap(namesIn);
    } catch {
      // The engine reports a module that does not parse.
      return [];
    }
  });
}

function namesIn({ type, labels, attributes, blocks }: Block): string[] {
  return [
    [type, ...labels].join('.'),
    ...(type === 'variable' ? [`var.${labels[0]}`] : []),
    ...[...attributes.keys(), ...(type === 'output' ? labels : [])].map((name) => `${name} =`),
    ...blocks.flatMap(namesIn),
  ];
}
