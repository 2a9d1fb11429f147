import { readText } from '../../inputs/documents.ts';
import type { Task } from '../../options/schema-provisioning.ts';
import { commandsBody, scriptBody } from './scripts.ts';
import { readyUpload, type Upload } from './upload.ts';

/** A step made ready once, for all of its task's hosts. */
export type ReadyStep = { readonly title: string } & (
  | { readonly kind: 'remote' | 'local'; readonly body: string }
  | { readonly kind: 'upload'; readonly upload: Upload }
);

export function readySteps(dir: string, { steps }: Task): ReadyStep[] {
  return steps.map(({ upload, script, run, local }, index): ReadyStep => {
    const title = (what: string): string => `Step ${index + 1} (${what})`;
    if (upload) return { kind: 'upload', title: title(`upload ${upload.from}`), upload: readyUpload(dir, upload) };
    if (script) {
      return { kind: 'remote', title: title(`script ${script}`), body: scriptBody(readText(dir, script, 'script')) };
    }
    return {
      kind: run ? 'remote' : 'local',
      title: title(run ? 'run' : 'local'),
      body: commandsBody(run ?? local ?? ''),
    };
  });
}
