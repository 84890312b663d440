import { evaluateCall, generateKey, issueMandate, Keyring, verifyMandate } from '@actect/act';
import { createEct, verifyEct } from '@actect/ect';
import { MemoryReplayStore, signMessage, verifyMessage } from '@actect/http-sig';

async function tryWith(algorithm) {
  const key = await generateKey(algorithm);
  const keys = new Keyring([{ owner: 'user', key: key.publicKey }]);

  const cap = [{ action: 'read', constraints: { args: { name: { pattern: '[a-z]+' } } } }];
  const { token } = await issueMandate(
    { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Probe' }, cap },
    key,
  );
  const { chain } = await verifyMandate(token, keys, { audience: 'server', trustedIssuers: ['user'] });
  const allowed = ['abc', '123'].filter(
    (name) => evaluateCall(chain, { action: 'read', arguments: { name } }).allowed,
  );

  const ect = await createEct({ iss: 'user', aud: 'server', exec_act: 'read' }, key);
  const { claims } = await verifyEct(ect.token, keys, {
    audience: 'server',
    replay: 'unchecked',
    graph: 'unchecked',
    algorithms: [algorithm],
  });

  const components = ['@method', '@target-uri', 'content-digest'];
  const request = new Request('https://server.test/', { method: 'POST', body: 'text' });
  for (const line of (await signMessage(request, key, { components })).headers)
    request.headers.append(...line);
  const { label } = await verifyMessage(request, key.publicKey, {
    components,
    replay: new MemoryReplayStore(),
  });
  return [...allowed, claims.exec_act, label].join();
}

export default () => Promise.all(['ES256', 'EdDSA'].map(tryWith));
