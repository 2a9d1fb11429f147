import { EncryptedState, headOf, parseState, type State } from '../../model/state.ts';
import type { DatedHead, States } from '../store.ts';
import type { Bucket, Fetched } from './bucket.ts';

const HEAD_BYTES = 1024;

/** Reads states where the s3 backend keeps them, with no engine unless OpenTofu has encrypted them. */
export class S3States implements States {
  /** Workspaces that this step has seen. One that was missing is asked for again, as a plan may have created it. */
  private readonly seen = new Set(['default']);

  constructor(
    private readonly bucket: Bucket,
    private readonly throughEngine: (workspace: string) => Promise<State | undefined>,
  ) {}

  async workspaces(): Promise<string[]> {
    const suffix = `/${this.bucket.settings.key}`;
    const keys = (await this.bucket.list(this.prefix)).filter((key) => key.endsWith(suffix));
    return ['default', ...keys.map((key) => key.slice(0, -suffix.length)).filter((name) => !name.includes('/'))];
  }

  async exists(workspace: string): Promise<boolean> {
    return this.seen.has(workspace) || (await this.fetch(workspace, 1)) !== undefined;
  }

  forget(workspace: string): void {
    if (workspace !== 'default') this.seen.delete(workspace);
  }

  /** Reads only the start of the state. Both engines put the serial and the lineage there, and never encrypt them. */
  async head(workspace: string): Promise<DatedHead | undefined> {
    const start = await this.fetch(workspace, HEAD_BYTES);
    if (!start) return undefined;
    const [, serial, lineage, empty] =
      /^\s*\{[^{]*"serial":\s*(\d+),\s*"lineage":\s*"([^"]+)"(,\s*"outputs":\s*\{\},\s*"resources":\s*\[\])?/.exec(
        start.value,
      ) ?? [];
    const head = lineage
      ? { serial: Number(serial), lineage, empty: Boolean(empty) }
      : headOf(await this.read(workspace));
    return head && { ...head, modified: start.modified };
  }

  async read(workspace: string): Promise<State | undefined> {
    const found = await this.fetch(workspace);
    try {
      return found && parseState(found.value, workspace);
    } catch (error) {
      if (error instanceof EncryptedState) return this.throughEngine(workspace);
      throw error;
    }
  }

  private async fetch(workspace: string, length?: number): Promise<Fetched<string> | undefined> {
    const found = await this.bucket.read(this.keyOf(workspace), length);
    if (found) this.seen.add(workspace);
    else this.forget(workspace);
    return found;
  }

  private get prefix(): string {
    const { workspace_key_prefix: prefix = 'env:' } = this.bucket.settings;
    return prefix ? `${prefix}/` : '';
  }

  private keyOf(workspace: string): string {
    const { key } = this.bucket.settings;
    return workspace === 'default' ? key : `${this.prefix}${workspace}/${key}`;
  }
}
