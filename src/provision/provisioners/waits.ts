import { blocksOf, moduleCalls, readModule, wordOf } from '../../config/modules.ts';
import { type Resource, readResources } from '../../config/resources.ts';
import type { Block } from '../../config/scanner.ts';
import { block, hclString } from '../../config/write.ts';
import type { WorkingDirectory } from '../../environment/working-directory.ts';
import { GeneratedFiles } from '../../inputs/generated-files.ts';
import type { Overlay } from '../../inputs/overlay.ts';
import { addressesOf, type Pattern, parsePattern } from '../../model/address.ts';
import { Failure } from '../../runtime/failure.ts';
import { cloudInitScript } from '../cloud-init.ts';
import { creationProvisioners, keyOf, listCandidates, rewritten } from './select.ts';
import { onePerBlock } from './twins.ts';

const LIMIT_SECONDS = 20 * 60;
const PATH_VARIABLE = 'concourse_module_path';
/** Gives a key as an address has it: quoted and escaped, with the sign that would start a template doubled. */
export const QUOTED_KEY = 'replace(jsonencode(each.key), "/([$%])[{]/", "$1$1{")';
/** The settings of a connection that mean Windows, which has no `sh` for the wait. */
const WINDOWS = { type: 'winrm', target_platform: 'windows' };

export interface Declared {
  /** As the user wrote them, without our waits. */
  readonly resources: readonly Resource[];
  /** The addresses of those that wait for cloud-init. */
  readonly waiting: readonly string[];
}

/** Reads the resources, and then adds the waits for cloud-init. Every plan that follows carries the waits. */
export function declare(workdir: WorkingDirectory, wanted: boolean | readonly string[], overlay: Overlay): Declared {
  const resources = readResources(workdir.dir, workdir.engine);
  return { resources, waiting: wanted ? addWaits(workdir, resources, wanted, overlay) : [] };
}

/** Writes override files that put a wait before resources' own SSH provisioners. Gives the addresses of those resources. */
function addWaits(
  { dir: root, engine }: WorkingDirectory,
  resources: readonly Resource[],
  wanted: true | readonly string[],
  overlay: Overlay,
): string[] {
  const patterns = wanted === true ? undefined : wanted.map((text) => parsePattern(text));
  const chosen = patterns ? named(resources, patterns) : resources.filter(({ block }) => firstOverSsh(block));
  const files = new GeneratedFiles();

  for (const resource of onePerBlock(chosen)) {
    files.add(resource.dir, 'wait_override.tf', withWait(resource, patterns, resource.dir !== root));
  }
  // Calls of one module share its files. So pass each call its own address, which the wait compares with the patterns.
  const dirs =
    patterns && chosen.some(({ dir }) => dir !== root) ? new Set(moduleCalls(root).map(({ dir }) => dir)) : [];
  for (const dir of dirs) {
    if (dir !== root) files.add(dir, 'wait.tf', block('variable', [PATH_VARIABLE], { type: 'string', default: '""' }));
    for (const call of blocksOf(readModule(dir, engine), 'module')) {
      const path = addressExpression(`module.${call.labels[0]}`, call, dir !== root, '.');
      const override = block('module', call.labels, { [PATH_VARIABLE]: path });
      files.add(dir, 'wait_override.tf', { ...override, origin: call.origin });
    }
  }
  files.writeTo(overlay);
  return addressesOf(chosen);
}

function named(resources: readonly Resource[], patterns: readonly Pattern[]): Resource[] {
  const candidates = resources.filter(
    ({ block }) => firstOverSsh(block) || mayBePosix(blocksOf(block.blocks, 'connection')),
  );
  for (const { text, resources: pattern } of patterns) {
    const addresses = addressesOf(candidates);
    if (addresses.some((address) => pattern.test(address))) continue;
    throw new Failure(
      `wait_for_cloud_init: "${text}" matches no resource that has an SSH connection to a host other than Windows. ${listCandidates(addresses)}`,
    );
  }
  return candidates.filter(({ address }) => patterns.some((pattern) => pattern.resources.test(address)));
}

/** An override's provisioners replace all of the resource's own, destroy-time ones too, so all are written again. */
function withWait(
  { name, block: resource }: Resource,
  patterns: readonly Pattern[] | undefined,
  inModule: boolean,
): Block {
  const own = blocksOf(resource.blocks, 'provisioner');
  const first = firstOverSsh(resource);
  const script = hclString(cloudInitScript(LIMIT_SECONDS));
  const meant = hclString(patterns?.map(({ instances }) => instances.source).join('|') ?? '');
  const connections = blocksOf([...resource.blocks, ...(first?.blocks ?? [])], 'connection');
  const conditions = [
    ...(patterns ? [`can(regex(${meant}, ${addressExpression(name, resource, inModule)}))`] : []),
    // A sensitive condition would make the engine hide what the wait prints.
    ...platformSettings(connections).map(({ text, windows }) => `nonsensitive(sensitive((${text}\n) != "${windows}"))`),
  ];
  // "exit 0" does nothing on Windows too.
  const command = conditions.length > 0 ? `${conditions.join(' && ')} ? ${script} : "exit 0"` : script;
  const settings = { inline: `[${command}]`, on_failure: wordOf(first, 'on_failure') };
  const wait = block('provisioner', ['remote-exec'], settings, blocksOf(first?.blocks ?? [], 'connection'));
  const all = own.toSpliced(first ? own.indexOf(first) : 0, 0, { ...wait, origin: first?.origin });
  const provisioners = all.map((each) => rewritten(each));
  return { ...block('resource', resource.labels, {}, provisioners), origin: resource.origin };
}

function firstOverSsh(resource: Block): Block | undefined {
  return creationProvisioners(resource).find(
    ({ labels: [type = ''], blocks }) =>
      ['remote-exec', 'file'].includes(type) && mayBePosix(blocksOf([...resource.blocks, ...blocks], 'connection')),
  );
}

/** False only if the text says that it is Windows. Where an expression decides, the wait has the engine evaluate it. */
function mayBePosix(connections: readonly Block[]): boolean {
  return connections.length > 0 && platformSettings(connections).every(({ text, windows }) => text !== `"${windows}"`);
}

/** The expressions that tell the platform, each with its value for Windows. A provisioner's connection is laid over the resource's. */
function platformSettings(connections: readonly Block[]): { text: string; windows: string }[] {
  return Object.entries(WINDOWS).flatMap(([name, windows]) => {
    const text = connections.map(({ attributes }) => attributes.get(name)?.text).findLast(Boolean);
    return text ? [{ text, windows }] : [];
  });
}

/** A template that gives the full address of the instance in which it is evaluated. */
function addressExpression(name: string, repeated: Block, inModule: boolean, end = ''): string {
  const key = { 'count.index': '[${count.index}]', 'each.key': `[\${${QUOTED_KEY}}]`, none: '' }[
    keyOf(repeated) ?? 'none'
  ];
  return `"${inModule ? `\${var.${PATH_VARIABLE}}` : ''}${name}${key}${end}"`;
}
