export interface Backend {
  readonly type: string;
  readonly config: Readonly<Record<string, unknown>>;
}

export function hasWorkspaces({ type }: Backend): boolean {
  return type !== 'http';
}

/** A backend without workspaces keeps its one environment in `default`, whatever the environment is called. */
export function workspaceOf(backend: Backend, envName: string): string {
  return hasWorkspaces(backend) ? envName : 'default';
}
