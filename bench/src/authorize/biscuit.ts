import {
  AuthorizerBuilder,
  Biscuit,
  biscuit,
  block,
  KeyPair,
  SignatureAlgorithm,
} from '@biscuit-auth/biscuit-wasm';
import { type Arguments, type Link, TOOL } from './policy.js';

/** Biscuit's default of a millisecond is too short for a busy machine. */
const LIMITS = { max_time_micro: 10_000_000 };

/** The token is parsed, and its signatures verified, once. A call has no signature of its own to verify. */
export function biscuitAuthorizer(links: readonly Link[]): (args: Arguments) => boolean {
  const root = new KeyPair(SignatureAlgorithm.Ed25519);
  const [first, ...later] = links.map(
    ({ folder, maxHead }) => block`
      check if tool(${TOOL});
      check if path($path), $path.starts_with(${`${folder}/`});
      check if head($head), $head <= ${maxHead};`,
  );
  const authority = biscuit``;
  if (first) authority.merge(first);
  const minted = later.reduce(
    (parent, checks) => parent.appendBlock(checks),
    authority.build(root.getPrivateKey()),
  );
  const token = Biscuit.fromBytes(minted.toBytes(), root.getPublicKey());

  return ({ path, head }) => {
    // Of the ways to state a call's facts, plain source text is the fastest.
    const builder = new AuthorizerBuilder();
    builder.addCode(`tool("${TOOL}"); path(${JSON.stringify(path)}); head(${head}); allow if true;`);
    const world = builder.buildAuthenticated(token);
    try {
      world.authorizeWithLimits(LIMITS);
      return true;
    } catch {
      return false;
    } finally {
      world.free();
    }
  };
}
