import { quote } from '@actect/core/internal';
import type { Chain } from '@actect/guard/internal';
import { isRequestId, type RequestId } from '../wire/message.js';
import { errorReply, replyId, type ServerMessage } from '../wire/reply.js';
import { missingGrant } from './disclosure.js';
import type { Exchange } from './exchange.js';
import type { Services } from './services.js';

export interface RelayRoute {
  /** The chain under which the client is listening. Without one, it gets only the replies to its calls. */
  readonly chain: Chain | undefined;
  /** Which of the server's tool lists this way leads from. */
  readonly view: string;
  /** The call that a reply with this id may settle, coming this way. */
  findCall(id: RequestId): Exchange | undefined;
}

export interface Relayed {
  readonly toClient?: string;
  readonly toServer?: string;
}

/** Decides where one message from the server goes. A reply that matches no call goes nowhere. */
export async function relayFromServer(
  services: Services,
  message: ServerMessage,
  route: RelayRoute,
): Promise<Relayed> {
  const { chain } = route;
  const { value, text } = message;
  services.pins.hear(message, route.view);
  const id = replyId(message);
  if (id !== undefined) return { toClient: await route.findCall(id)?.settle(message) };
  if (value.result !== undefined) return {};

  const isEnforced = services.settings.mode === 'enforce';
  const missing = chain ? isEnforced && missingGrant(message, chain.mandate.chain) : 'a mandate in force';
  if (!missing) return { toClient: text };
  const refusal = {
    code: 'MCP_INPUT_NOT_GRANTED',
    reason: `the question needs ${chain ? quote(missing) : missing}`,
  };
  return isRequestId(value.id) ? { toServer: errorReply(value.id, refusal) } : {};
}
