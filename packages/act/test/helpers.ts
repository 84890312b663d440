import fc from 'fast-check';
import {
  delegateMandate,
  evaluateCall,
  generateKey,
  issueMandate,
  Keyring,
  verifyMandate,
} from '../src/index.js';

export const NOW = 1_767_225_600;

export const user = await generateKey();
export const agent = await generateKey('EdDSA');
export const helper = await generateKey();

export const keys = new Keyring([
  { owner: 'user', key: user.publicKey },
  { owner: 'agent', key: agent.publicKey },
  { owner: 'helper', key: helper.publicKey },
]);

export const trust = { audience: 'server', trustedIssuers: ['user'], now: NOW };

export function issue(changes = {}, options = {}, signer = user) {
  const input = {
    iss: 'user',
    sub: 'agent',
    aud: 'server',
    task: { purpose: 'test' },
    cap: ['read', 'write'],
  };
  return issueMandate({ ...input, maxDepth: 2, ...changes }, signer, { now: NOW, ...options });
}

export const delegate = (parent, changes = {}, options = {}) =>
  delegateMandate(parent.token, { sub: 'helper', ...changes }, agent, { now: NOW, ...options });

export const verify = (mandates, options = {}) =>
  verifyMandate(
    [mandates].flat().map(({ token }) => token),
    keys,
    { ...trust, ...options },
  );

export const reading = (...alternatives) =>
  alternatives.map((constraints) => ({ action: 'read', constraints }));

/** A mandate that was never signed, for the functions that read claims alone. */
export const unsigned = (cap, others = {}) => ({
  token: '',
  claims: { aud: 'server', exp: NOW, cap, ...others },
});

export const evaluateValue = (rules, a) =>
  evaluateCall([unsigned(reading({ args: { a: rules } }))], { action: 'read', arguments: { a } });

/** Checks a property. Set ACTECT_TEST_RUNS to fuzz for longer. */
export const holds = (property, numRuns = 2000, seed = undefined) =>
  fc.assert(property, { seed, numRuns: Number(process.env.ACTECT_TEST_RUNS ?? numRuns) });

export const textOf = (pieces, maxLength = 8) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((chosen) => chosen.join(''));
