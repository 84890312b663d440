// Answers the two requests of a signer that holds a call. They are authenticated like any other, and not recorded.
import { type Arrival, authenticate } from '../guard/authentication.js';
import type { Services } from '../guard/services.js';
import { holdCallOf, readHoldParams, WITHDRAW } from '../wire/hold.js';
import type { ClientMessage } from '../wire/message.js';
import { type HttpAnswer, jsonAnswer } from './answers.js';

export async function answerHoldRequest(services: Services, arrival: Arrival): Promise<HttpAnswer> {
  const { chain, ect, message } = await services.admit(() => authenticate(services, arrival, holdCallOf));
  const { id, method, params } = message as ClientMessage & { kind: 'request' };
  const { seconds, ...named } = readHoldParams(params);
  const { waits } = services;
  waits.useUp(ect.claims);
  const call = { ...named, chain, bytes: arrival.body?.length };
  if (method === WITHDRAW) await waits.withdraw(call);
  const result = { state: method === WITHDRAW ? 'changed' : await waits.wait(call, seconds) };
  return jsonAnswer(200, JSON.stringify({ jsonrpc: '2.0', id, result }));
}
