// Takes what several maps have in common out of them, into YAML anchors.

import { isDeepStrictEqual } from 'node:util';
import { placeKeys, typeOf } from '../../backends/registry.ts';
import { asMap, canonicalJson, type Fields, filterMap, isMap } from '../../runtime/json.ts';
import { groupBy } from '../../runtime/maps.ts';
import type { Names } from './names.ts';

/** Stands for `*name` in a map's `<<`. */
export class Alias {
  constructor(readonly name: string) {}
}

export class Anchors {
  /** By name, each after those that it merges. */
  readonly maps = new Map<string, Fields>();

  constructor(private readonly names: Names) {}

  /** Gives the maps back, with an alias in place of the entries that they all have, if that spares any repetition. */
  share(wanted: string, maps: readonly Fields[]): Fields[] {
    const [first = {}] = maps;
    const common = Object.keys(first).filter((key) => maps.every((map) => isDeepStrictEqual(map[key], first[key])));
    if (maps.length < 2 || common.every((key) => key === '<<')) return [...maps];
    const alias = new Alias(this.names.take(wanted));
    const part = (map: Fields, isCommon: boolean): Fields => filterMap(map, (key) => common.includes(key) === isCommon);
    this.maps.set(alias.name, part(first, true));
    // No map overrides what it merges, which some versions of fly take for a key that is given twice.
    return maps.map((map) => ({ '<<': alias, ...part(map, false) }));
  }

  /** Like `share`, within each group of maps that have the same `groupOf`. The order stays. */
  shareWithin(
    maps: readonly Fields[],
    groupOf: (index: number) => string,
    wanted: (index: number) => string,
  ): Fields[] {
    const result = [...maps];
    for (const indexes of groupBy(maps.keys(), groupOf).values()) {
      const shared = this.share(
        wanted(indexes[0] ?? 0),
        indexes.map((index) => maps[index] ?? {}),
      );
      for (const [at, index] of indexes.entries()) result[index] = shared[at] ?? {};
    }
    return result;
  }
}

/** The stacks' sources, with what their backends and they themselves have in common in anchors. */
export function shareSources(sources: readonly Fields[], anchors: Anchors): Fields[] {
  const typeAt = (index: number): string => String(sources[index]?.backend_type);
  const configs = sources.map(({ backend_config }) => asMap(backend_config));
  // First what all backends of a type share, and then what those in one bucket, or the like, do.
  const byType = anchors.shareWithin(configs, typeAt, (index) => `${typeAt(index)}-backend`);
  const neighbours = (index: number): string => {
    const type = typeAt(index);
    const [own] = typeOf({ type }).stateName ?? [];
    return canonicalJson([type, placeKeys(type).map((key) => (key === own ? '' : (configs[index]?.[key] ?? '')))]);
  };
  const byPlace = anchors.shareWithin(byType, neighbours, (index) => `${typeAt(index)}-backend`);
  const whole = sources.map((source, index) =>
    isMap(source.backend_config) ? { ...source, backend_config: byPlace[index] } : source,
  );
  const own = whole.map(({ backend_config, vars }) => ({ backend_config, ...(vars !== undefined && { vars }) }));
  const shared = anchors.share(
    'stack',
    whole.map(({ backend_config: _, vars: __, ...rest }) => rest),
  );
  // Then what stacks of one kind share, such as all on OpenTofu, if that is more than one line.
  const kindAt = (index: number): string =>
    Object.keys(shared[index] ?? {}).length > 2 ? canonicalJson({ ...shared[index], '<<': null }) : String(index);
  const byKind = anchors.shareWithin(shared, kindAt, () => 'stack');
  return byKind.map((source, index) => ({ ...source, ...own[index] }));
}
