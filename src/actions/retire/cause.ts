import { EngineFailure } from '../../engine/spawn.ts';
import { firstErrorIn, refusesEngineVersion } from '../../engine/text/outcome.ts';
import type { Environment } from '../../environment/environment.ts';
import { loadBundle } from '../../history/bundle.ts';
import { messageOf } from '../../runtime/failure.ts';
import { jsonIn } from '../../runtime/json.ts';
import { oneLine } from '../../runtime/text.ts';
import { secrets } from '../../secrets/step.ts';

const LONGEST_CAUSE = 400;
const OTHER_ENGINE =
  'Give this put an engine_version that the saved configuration accepts, such as "auto", or an engine_path.';

/** Why a destroy failed and what to do, in one line for the table. Our own refusals say both already. */
export async function causeAndRemedy(error: unknown, environment: Environment): Promise<string> {
  const failure = [error, error instanceof Error && error.cause].find((each) => each instanceof EngineFailure);
  if (!failure) {
    const text = oneLine(secrets.mask(messageOf(error)));
    return /(Terraform|OpenTofu) (\d|at )|engine_version/.test(text) ? `${text} ${OTHER_ENGINE}` : text;
  }
  const errors = secrets.mask(failure.errors);
  const cause = secrets.mask(oneLine(firstErrorIn(errors) ?? failure.message));
  const shown = cause.length > LONGEST_CAUSE ? `${cause.slice(0, LONGEST_CAUSE)}…` : cause.replace(/\.?\s*$/, '.');
  if (refusesEngineVersion(errors)) return `${shown} ${OTHER_ENGINE}`;
  // No provider says in the same words that it was turned away, so this is offered for any other error.
  const saved = await savedSecrets(environment).catch(() => []);
  const which = saved.length > 0 ? `a secret, such as the saved ${saved.join(' or ')},` : 'a token or a key';
  return `${shown} If ${which} has been rotated since the last apply, give today's in this put's vars or env.`;
}

async function savedSecrets({ history }: Environment): Promise<string[]> {
  const { inputs } = await history.current();
  const variables = inputs ? (await loadBundle(history, inputs)).manifest.variables : [];
  const secret = variables.filter(({ text }) => secrets.within(jsonIn(text) ?? text).length > 0);
  return [...new Set(secret.map(({ name }) => `"${name}"`))];
}
