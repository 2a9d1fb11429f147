import { beforeEach, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { escapeControls } from '../../../src/secrets/escapes.ts';
import { Masker } from '../../../src/secrets/mask.ts';
import { marksSecret } from '../../../src/secrets/names.ts';
import { secretsByName, secretsInPlan, secretsInVariable, valuesInPlan } from '../../../src/secrets/sources.ts';

let secrets: Masker;
beforeEach(() => {
  secrets = new Masker();
});
const masked = (concealed, text) => {
  secrets.conceal([concealed].flat());
  return secrets.mask(text);
};

test.each([
  ['as it is', 'hunter22', 'the password is hunter22.', 'the password is <sensitive>.'],
  ['as a whole value', 'hunter22', '  + input = "hunter22"', '  + input = <sensitive>'],
  ['quoted by Go', 'bell\u0007"é\u200b', 'run "x bell\\a\\"é\\u200b"', 'run "x <sensitive>"'],
  [
    'quoted for JSON, and again',
    'a<b>"c\\d',
    'x "{\\"k\\":\\"a\\\\u003cb\\\\u003e\\\\\\"c\\\\\\\\d\\"}"',
    'x "{\\"k\\":\\"<sensitive>\\"}"',
  ],
  ['quoted for HCL', 'pa${ss}%{w}', 'x "pa$${ss}%%{w}"', 'x "<sensitive>"'],
  ['in normalised Unicode', 'cafe\u0301-key', 'x café-key', 'x <sensitive>'],
  ['with a colour code inside', 'hunter22', 'x hun\u001b[4mter22\u001b[0m', 'x <sensitive>\u001b[0m'],
  ['line by line', 'first line\r\n  ab\n}', '  first line\n  - ab\n}', '  <sensitive>\n  - <sensitive>\n}'],
  [
    'field by field',
    '{"user":"app","in":"{\\"n\\":12345678}"}',
    '- user = "app"\n- n = 12345678',
    '- user = <sensitive>\n- n = <sensitive>',
  ],
  ['overlapping another', ['abcdef12', 'ef123456'], 'x abcdef123456 y', 'x <sensitive> y'],
  ['that is short, as a value', '1234', '~ pin = 1234 -> 12345', '~ pin = <sensitive> -> 12345'],
  ['that is short, in an error', 'p1n', '│ var.pin is "p1n"', '│ var.pin is <sensitive>'],
  ['that is short, as a line of a provisioner', 'p1n', 'a.b (local-exec): p1n', 'a.b (local-exec): <sensitive>'],
  [
    'wrapped over the lines of an error',
    'my very long phrase',
    `│ ${'word '.repeat(13)}key=my\n│ very long phrase was refused`,
    `│ ${'word '.repeat(13)}key=<sensitive>\n│ <sensitive> was refused`,
  ],
])('a secret is masked %s', (_, secret, text, expected) => {
  expect(masked(secret, text)).toBe(expected);
});

test.each([
  ['a short secret inside a word', 'app', 'apply the application'],
  ['the first word of a phrase', 'the long phrase', 'This line ends with the\nwords that follow'],
])('%s stays readable', (_, secret, text) => {
  expect(masked(secret, text)).toBe(text);
});

describe('a secret that is spelt like a name', () => {
  beforeEach(() => secrets.keepReadable(() => ['module.postgres.a_b.postgres[0]', 'postgresql_role.x', 'postgres =']));

  test.each([
    '  # module.postgres.a_b.postgres[0] will be created',
    '  + resource "a_b" "postgres" {',
    'postgresql_role.x["postgres"]: Creating...',
    '      + postgres = 1',
  ])('leaves %j whole', (line) => {
    expect(masked('postgres', line)).toBe(line);
  });

  test.each([
    ['  + input = "postgres"', '  + input = <sensitive>'],
    ['a_b.postgres: connecting to db.postgres.example', 'a_b.postgres: connecting to db.<sensitive>.example'],
    ['postgresql_role.x["t0ken-value"]', 'postgresql_role.x["<sensitive>"]'],
  ])('is masked in %j', (line, expected) => {
    expect(masked(['postgres', 't0ken-value'], line)).toBe(expected);
  });
});

test("a secret that equals the environment's name is masked only as a whole value", () => {
  secrets.treatAsOrdinary('production');
  expect(masked('production', 'Planning "production"\n+ stage = "production"')).toBe(
    'Planning "production"\n+ stage = <sensitive>',
  );
});

test('values for metadata are masked before they become JSON', () => {
  secrets.conceal(['a"b-secret', 'p1n']);
  expect(secrets.maskValue({ url: 'x/a"b-secret', pins: ['p1n', 7] })).toEqual({
    url: 'x/<sensitive>',
    pins: ['<sensitive>', 7],
  });
});

test('no secret survives any depth of quoting, among many others', () => {
  const unit = fc.constantFrom('a', 'Z', '7', '"', '\\', '<', '$', '{', '\t', 'é', '😀', '\u0001');
  const secret = fc.string({ unit, minLength: 6 }).map((text) => `q${text}q`);
  fc.assert(
    fc.property(secret, fc.nat(3), (value, depth) => {
      const quote = (text, left) => (left > 0 ? quote(JSON.stringify(text), left - 1) : text);
      expect(masked(value, quote(`x ${value} y`, depth))).toBe(quote('x <sensitive> y', depth));
    }),
    { seed: 13, numRuns: 300 },
  );
});

test.each([
  ['a\u001b[2Kb\rc\bd', 'a\\x1b[2Kb\\rc\\bd'],
  ['\u001b[8mhidden \u001b[30mblack \u001b[1;41mred', '\\x1b[8mhidden \\x1b[30mblack \\x1b[1;41mred'],
  ['\u202ereversed \u009b2K \0', '\\u202ereversed \\u009b2K \\x00'],
  ['\u001b[1;31mred\u001b[0m\ttab\nline', '\u001b[1;31mred\u001b[0m\ttab\nline'],
])('the control characters in %j are shown as %j', (text, shown) => {
  expect(escapeControls(text)).toBe(shown);
});

test.each(
  `ARM_CLIENT_SECRET GITHUB_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY ARM_ACCESS_KEY GOOGLE_CREDENTIALS DD_API_KEY MYSQL_PWD
   TF_TOKEN_example_id TF_VAR_db_pass apiKey client-secret PG_CONN_STR SLACK_WEBHOOK_URL KUBE_CLIENT_KEY_DATA`.split(
    /\s+/,
  ),
)('%s marks a secret', (name) => {
  expect(marksSecret(name)).toBe(true);
});

test.each(
  `REGION AWS_ACCESS_KEY_ID PWD SSH_AUTH_SOCK AWS_WEB_IDENTITY_TOKEN_FILE secret_name password_length public_key key_name
   TOKENIZER bypass token_url AUTHOR PATH`.split(/\s+/),
)('%s marks no secret', (name) => {
  expect(marksSecret(name)).toBe(false);
});

test.each([
  [{ name: 'db', form: 'json', text: '{"host":"h","password":"pw-1"}' }, false, ['pw-1']],
  [{ name: 'db', form: 'hcl', text: '{ host = "h", password = "pw-\\"1" }' }, false, ['pw-"1']],
  [{ name: 'url', form: 'env', text: 'postgres://u:p%40ss@h/db' }, false, ['p%40ss', 'p@ss']],
  [{ name: 'api_token', form: 'env', text: 'plain text' }, false, ['plain text']],
  [{ name: 'a', form: 'hcl', text: '{ "key" = "value" }' }, true, ['value']],
  [{ name: 'a', form: 'hcl', text: '<<EOT\none\ntwo\nEOT' }, true, ['one\ntwo']],
  [{ name: 'a', form: 'env', text: 'one\ntwo' }, true, ['one\ntwo']],
  [{ name: 'rotate_secret', form: 'env', text: 'true' }, false, []],
])('the secrets in %j, with sensitive = %s', (variable, sensitive, expected) => {
  expect(secretsInVariable(variable, sensitive)).toEqual(expected);
});

test('the value that a known secret replaces is a secret too', () => {
  secrets.conceal(['new-password', '87654321']);
  const change = {
    before: { url: 'db://old-password@h', size: 'a', pin: 12345678, count: 1 },
    after: { url: 'db://new-password@h', size: 'b', pin: 87654321, count: 2 },
  };
  expect(secretsInPlan({ resource_changes: [{ change }] }, secrets)).toEqual(['old-password', '12345678']);
});

test.each([
  ['db://app:old-password@one/a', 'db://app:new-password@two/a'],
  ['{"host":"one","word":"old-password"}', '{"host":"two","word":"new-password"}'],
])('the secret that was in %s is found, although a neighbour changes too', (before, after) => {
  secrets.conceal(['new-password']);
  expect(secretsInPlan({ output_changes: { it: { before, after } } }, secrets)).toEqual(['old-password']);
});

test('a sensitive data source is a secret, in any module', () => {
  const resources = [{ values: { id: 'plain', content: 'hush' }, sensitive_values: { content: true } }];
  const prior_state = { values: { root_module: { child_modules: [{ resources }] } } };
  expect(secretsInPlan({ prior_state }, secrets)).toEqual(['hush']);
});

test.each([
  ['key_provider "pbkdf2" "k" {\n  passphrase = "a \\"long\\" one"\n  hash_function = "sha512"\n}', 'a "long" one'],
  ['key_provider "pbkdf2" "k" {\n  passphrase = <<EOT\nin a heredoc\nEOT\n}', 'in a heredoc'],
  ['key_provider "static" "k" { key = "6f6f70" }', '6f6f70'],
  ['{"key_provider": {"pbkdf2": {"k": {"passphrase": "in json"}}}}', 'in json'],
])('TF_ENCRYPTION=%j holds a secret', (TF_ENCRYPTION, secret) => {
  expect(secretsByName({ TF_ENCRYPTION })).toEqual([secret]);
});

test('the keys of a sensitive map are masked in its unmarked copy, and nowhere else', () => {
  const map = { name: 'a', 'two words': true, inner: { deep: 'x\ny' } };
  const change = { before: { input: map, output: map }, before_sensitive: { input: true, output: {} } };
  secrets.concealKeys(valuesInPlan({ resource_changes: [{ change }] }));
  const lines = [
    '- name  = "a"',
    '- "two words" = true',
    '- inner = {',
    '- deep = <<-EOT',
    '+ name = "b"',
    'the name = "a"',
  ];
  expect(lines.map((line) => secrets.mask(line))).toEqual([
    ...['- <sensitive>  = "a"', '- <sensitive> = true', '- <sensitive> = {', '- <sensitive> = <<-EOT'],
    ...lines.slice(4),
  ]);
});

test.each([
  ['  a = sensitive("p)w") + 1', 'a = sensitive(<sensitive>) + 1'],
  ['a = sensitive("${var.x}-hush")', 'a = sensitive(<sensitive>)'],
  ['a = sensitive({\n  name = upper("hush")\n})', '<sensitive>', 1],
  ['a = sensitive(4711)', 'a = sensitive(<sensitive>)'],
  ['"a": "${sensitive(\\"hush\\")}",', '"a": "${sensitive(<sensitive>'],
  ['a = sensitive(var.list[0])', 'a = sensitive(var.list[0])'],
  ['a = nonsensitive("plain")', 'a = nonsensitive("plain")'],
])('an error that quotes %j shows %j', (source, shown, line = 0) => {
  secrets.concealLiterals(`locals {\n${source}\n}\n`);
  expect(secrets.mask(`│   7: ${source.split('\n')[line].trim()}`)).toBe(`│   7: ${shown}`);
  expect(secrets.mask('+ name = 1')).toBe('+ name = 1');
});

test('a phrase is masked wherever it is wrapped, among many that share its words', () => {
  const phrases = Array.from({ length: 10_000 }, (_, index) => `the same words start line ${index} and end it`);
  secrets.conceal([phrases.join('\n')]);
  const before = 'x'.repeat(70);
  const words = phrases[4711].split(' ');
  for (let at = 1; at < words.length; at++) {
    const text = `${before} ${words.slice(0, at).join(' ')}\n${words.slice(at).join(' ')}, it said`;
    expect(secrets.mask(text)).toBe(`${before} <sensitive>\n<sensitive>, it said`);
  }
});
