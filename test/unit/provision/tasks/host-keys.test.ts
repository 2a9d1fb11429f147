import { describe, expect, test } from '@jest/globals';
import { HostKeyCheck, parsePins } from '../../../../src/provision/tasks/host-keys.ts';

// The keys, the fingerprint (-l) and the hashed name of web.example.com (-H) come from ssh-keygen.
const A = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIM2yhUNsy1G51AKMkg4t/ebqXx29Wribe666TQYjMUQ4';
const B = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJHjHRsSXlugPe2d0PL8dIEcNh1Nz35u9qafTED/MM2t';
const RSA =
  'ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAgQC6DHefyRJHDX/3RXpHeXlcO7anyQp/H6/F5sU345B9+4NakS1lpTJ03v7SnAJ1Z+vV0ljsZVezEdGlJdwYn8F7yEsRxb2u0v8hKokWeDgPwnO/ghNC3tcdcGkMRdpFiVtJsAZLWvRW086NJ2MYWcM7Q/hWB+RhoUVTyk+jNSA4jw==';
const FINGERPRINT_OF_A = 'ssh-ed25519 SHA256:jSMOC2NvB9sBf184tg5jPq0Y6ZYC6F8SU6RwF9feM+Y';
const HASHED_NAME = '|1|zDIhYJSoOimrc4E+4DCjmo6qKo8=|ETmwrr9AplDawQxEh3/o3AofG7k=';

const WEB = { id: 'web', host: 'web.example.com', port: 2222 };
const blobOf = (key) => Buffer.from(key.split(' ')[1], 'base64');
const checkOf = ({ peer = WEB, pins, mode = 'accept-new', recorded = {} }) =>
  new HostKeyCheck(peer, parsePins(pins), mode, recorded);

function answerTo(key, options) {
  const check = checkOf(options);
  return check.verify(blobOf(key)) ? 'accepted' : check.refusal.message;
}

/** What the journal holds after a login to a host that showed this key. */
function recordOf(key, options = {}) {
  const recorded = {};
  const check = checkOf({ ...options, recorded });
  check.verify(blobOf(key));
  check.remember();
  return recorded;
}

describe('ssh.host_keys', () => {
  test.each([
    ['a public key with a comment', `${A} root@web`, undefined],
    ['a known_hosts line', `web,10.0.0.1 ${A}`, 'web,10.0.0.1'],
    ['text with comments and blank lines', `# ours\r\n\r\n  ${A}\r\n`, undefined],
    ['a list', [A], undefined],
    ['a map of lists', { web: [A] }, 'web'],
  ])('may be %s', (_, given, names) => {
    expect(parsePins(given)).toEqual([{ names, key: FINGERPRINT_OF_A }]);
  });

  test.each([`@revoked web ${A}`, `@cert-authority * ${A}`, FINGERPRINT_OF_A, 'ssh-ed25519'])('refuses %s', (line) => {
    expect(() => parsePins(line)).toThrow('neither a public key nor a plain known_hosts line');
  });

  test.each([
    ['web', true],
    ['web.example.com', true],
    ['web.example.com:2222', true],
    ['[web.example.com]:2222', true],
    ['db.example.com,web.example.com', true],
    ['*.example.com', true],
    ['we?.example.com', true],
    [HASHED_NAME, true],
    ['[*.example.com]:2222', true],
    ['[web.example.com]:22??', true],
    ['WEB.Example.com', true],
    ['[*.example.com]:2222,![web.*]:2222', false],
    ['{web,db}*', false],
    ['[vw]eb.*', false],
    ['db.example.com', false],
    ['example.com', false],
    ['[web.example.com]:22', false],
    ['*.example.com,!web.example.com', false],
    ['!db.example.com', false],
  ])('a key for %s counts for web.example.com on port 2222: %s', (names, counts) => {
    expect(checkOf({ pins: `${names} ${A}`, mode: 'strict' }).verify(blobOf(A))).toBe(counts);
  });

  test('a key for the bare name counts only if none names the port', () => {
    expect(answerTo(A, { pins: [`web.example.com ${A}`, `[web.example.com]:2222 ${B}`] })).toContain('is not among');
  });

  test('a hashed name counts for no other host', () => {
    const peer = { ...WEB, host: 'db.example.com' };
    expect(answerTo(A, { peer, pins: `${HASHED_NAME} ${A}`, mode: 'strict' })).toContain('is not known');
  });
});

describe("a host's key", () => {
  test.each([
    ['is new', {}, 'accepted'],
    ['is new, under strict', { mode: 'strict' }, 'is not known, and host_key_check is strict'],
    ['is the recorded one, under strict', { mode: 'strict', recorded: recordOf(B) }, 'accepted'],
    ['has changed', { recorded: recordOf(A) }, `has changed from ${FINGERPRINT_OF_A}`],
    ['has changed, under off', { mode: 'off', recorded: recordOf(A) }, 'accepted'],
    ['has changed to a pinned one', { pins: B, recorded: recordOf(A) }, 'accepted'],
    ['is one of several pinned ones', { pins: [A, B] }, 'accepted'],
    ['is recorded, while another is pinned', { pins: A, recorded: recordOf(B) }, 'is not among those'],
    ['is not the pinned one, under off', { pins: A, mode: 'off' }, 'is not among those'],
    ['has changed with its address', { peer: { ...WEB, host: 'b' }, recorded: recordOf(A) }, 'has changed'],
    ['is of a new id at an old address', { peer: { ...WEB, id: 'web-2' }, recorded: recordOf(A) }, 'accepted'],
    ['is of another port', { peer: { ...WEB, port: 22 }, recorded: recordOf(A) }, 'accepted'],
  ])('that %s', (_, options, answer) => {
    expect(answerTo(B, options)).toContain(answer);
  });

  test('is not recorded before the login has succeeded, or under off', () => {
    const recorded = {};
    checkOf({ recorded }).verify(blobOf(A));
    expect(recorded).toEqual({});
    expect(recordOf(A, { mode: 'off' })).toEqual({});
  });

  test("is recorded without the host's name", () => {
    expect(Object.entries(recordOf(A))).toEqual([[expect.stringMatching(/^[0-9a-f]{20}$/), FINGERPRINT_OF_A]]);
  });

  test.each([
    ['nothing is known', {}, 'ssh-ed25519'],
    ['an RSA key is pinned', { pins: RSA }, 'rsa-sha2-512'],
    ['an RSA key is recorded', { recorded: recordOf(RSA) }, 'rsa-sha2-512'],
  ])('is asked for in a type that can be compared, when %s', (_, options, first) => {
    expect(checkOf(options).algorithms[0]).toBe(first);
  });
});
