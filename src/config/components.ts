import type { Component } from '../model/review.ts';
import { lockedProviders } from './lock-file.ts';
import { moduleCalls } from './modules.ts';

/** The versions of the providers and modules that `init` has installed for a root module. */
export function installedComponents(root: string): Component[] {
  const providers = lockedProviders(root).map(
    ({ address, version }): Component => ({ kind: 'provider', name: address, version }),
  );
  const modules = moduleCalls(root).flatMap(({ prefix, version }): Component[] =>
    version ? [{ kind: 'module', name: prefix.slice(0, -1), version }] : [],
  );
  return [...providers, ...modules];
}
