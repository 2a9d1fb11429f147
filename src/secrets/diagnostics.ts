import { stripVTControlCharacters } from 'node:util';

/** Removes secrets from the engine's diagnostics: the lines that it quotes from variables files, and a printed state. */
export class DiagnosticsFilter {
  private inVariablesFile = false;
  private inDump = false;
  private readonly dump: string[] = [];

  constructor(private readonly mayHoldState = true) {}

  get dumpedState(): string | undefined {
    return this.dump.length > 0 ? this.dump.join('\n') : undefined;
  }

  pass(line: string): string | undefined {
    // When the engine can write neither to the backend nor to errored.tfstate, it prints the whole state.
    if (this.mayHoldState && (this.inDump || line === '{' || /^\{"(version|serial)":/.test(line))) {
      this.dump.push(line);
      this.inDump = this.inDump ? line !== '}' : line === '{';
      return undefined;
    }
    if (!this.inVariablesFile && !line.includes('.tfvars')) return line;
    const plain = stripVTControlCharacters(line);
    if (this.inVariablesFile && /^\u2502?\s*\d+:/.test(plain)) return undefined;
    this.inVariablesFile = /\bon .*\.tfvars(\.json)? line \d+/.test(plain);
    return line;
  }
}
