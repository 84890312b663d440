import { spawnSync } from 'node:child_process';
import { measureIn } from '../harness.js';
import { ALLOWED, LINKS, REFUSED, TOOL } from './policy.js';

const PROGRAM = `
import json, sys, time
from tenuo import Authorizer, Range, SigningKey, Subpath, TenuoError, Warrant
tool, links, allowed, refused = json.loads(sys.argv[1])
root = key = SigningKey.generate()
chain = []
for link in links:
    holder = SigningKey.generate()
    rights = {tool: {"path": Subpath(link["folder"]), "head": Range.max_value(link["maxHead"])}}
    grant = chain[-1].attenuate if chain else lambda rights, key, **rest: Warrant.issue(key, rights, **rest)
    chain.append(grant(rights, key, holder=holder.public_key))
    key = holder
authorizer = Authorizer(trusted_roots=[root.public_key])
prove = lambda args: bytes(chain[-1].sign(key, tool, args, int(time.time())))
for args in refused:
    try:
        authorizer.check_chain(chain, tool, args, prove(args))
    except TenuoError:
        continue
    sys.exit("tenuo allowed a call outside the policy")
proof = prove(allowed)
for _ in range(2):
    start = time.perf_counter()
    for _ in range(100):
        authorizer.check_chain(chain, tool, allowed, proof)
print((time.perf_counter() - start) / 100 * 1e6)
`;

/** Gives microseconds for a call, if Python has tenuo. It has no known chains: each call verifies every link. */
export function tenuoTimer(): (() => Promise<number>) | undefined {
  const python = process.env.ACTECT_TEST_PYTHON;
  if (python && spawnSync(python, ['-c', 'import tenuo']).status === 0) {
    return () => measureIn<number>(python, ['-c', PROGRAM, JSON.stringify([TOOL, LINKS, ALLOWED, REFUSED])]);
  }
  console.error('Set ACTECT_TEST_PYTHON to a Python that has tenuo to compare with it.');
  return undefined;
}
