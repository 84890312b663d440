import { digest } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import type { CallEvents } from '@actect/jep-ledger/internal';
import { McpBindError } from '../errors.js';
import type { Outcome, OutcomeEvidence, ReplyHashes } from '../evidence/format.js';
import { attachReceipt, hashReply } from '../evidence/receipt.js';
import { rowKeys } from '../state/rows.js';
import { SESSION_ACTIONS } from '../wire/actions.js';
import type { Call } from '../wire/call.js';
import { asObject, cancellation, type RequestId } from '../wire/message.js';
import { newNonce } from '../wire/nonce.js';
import { errorReply, ownReply, type Refusal, type ServerMessage } from '../wire/reply.js';
import { SESSION_IDLE_SECONDS } from './admission.js';
import { callDigest } from './approval-step.js';
import type { VerifiedCaller } from './caller.js';
import type { Chain } from './chains.js';
import { filterList, isToolGranted, listIn, missingGrant } from './disclosure.js';
import {
  awaitRound,
  claimOwnership,
  createdTaskId,
  findOwned,
  releaseOwnership,
  TASK_SECONDS,
} from './ownership.js';
import type { Services } from './services.js';
import { taskStateIn } from './task-state.js';
import type { Operation } from './telemetry.js';
import { inBackground } from './timers.js';

const RESUME_SECONDS = 600;

export const NO_REPLY: Refusal = { code: 'MCP_UPSTREAM_FAILED', reason: 'the server gave no reply' };

export interface ExchangeParts {
  readonly caller: VerifiedCaller;
  readonly chain: Chain;
  readonly action: string;
  readonly events: CallEvents;
  readonly operation: Operation;
  /** How many rounds of the same call came before this one. */
  readonly earlierRounds: number;
  readonly id?: RequestId;
  readonly session?: string;
  /** Its key in the request table, and the key of the request that it cancels. */
  readonly key?: string;
  readonly cancels?: string;
}

/** A way to send the server a message of the guard's own, in the session of a call. */
export interface ServerLink {
  tell?(message: string): void;
}

/** A call that the guard has let through, from its recorded decision to its closing event. It ends once. */
export class Exchange {
  readonly parts: ExchangeParts;
  readonly #services: Services;
  /** Dropped at the end, since an ended exchange may linger and arguments can be large. */
  #arguments: Call['arguments'];
  #ending: Promise<string | undefined> | undefined;
  #seal: { nonce: string; receipt: string; hashes: ReplyHashes } | undefined;
  #latestEvent: string | undefined;
  #openStreams = 0;
  #stopWaiting: (() => void) | undefined;
  #unwatch: (() => void) | undefined;
  #server: ServerLink | undefined;

  constructor(services: Services, parts: ExchangeParts, args: Call['arguments']) {
    this.#services = services;
    this.parts = parts;
    this.#arguments = args;
    services.exchanges.add(this);
    if (parts.key) services.requests.fill(parts.key, this);
  }

  get ended(): boolean {
    return this.#ending !== undefined;
  }

  /** Whether the client can fetch the reply again, with `Last-Event-ID`. */
  get resumable(): boolean {
    return this.#latestEvent !== undefined;
  }

  /** Notes which server has the call, so that it can be told if the call is cut off. */
  handedTo(server: ServerLink): void {
    this.#server = server;
  }

  /** Notes the latest event on the call's stream, by which a resumption of that stream is known. */
  passEvent(eventKey: string): void {
    this.#services.requests.moveToEvent(this, eventKey, this.#latestEvent);
    this.#latestEvent = eventKey;
  }

  streamOpened(): void {
    this.#openStreams++;
    this.#stopWaiting?.();
  }

  /** A call that is left without a stream waits a while for the client to resume it. */
  streamClosed(): void {
    if (--this.#openStreams > 0 || this.ended || !this.resumable) return;
    this.#stopWaiting = inBackground(RESUME_SECONDS, () => this.interrupt(NO_REPLY));
    // Its own stream watched the mandate until now, and a later one may come under another.
    this.#unwatch ??= this.#services.watcher.watch(this.parts.chain, (refusal) => this.interrupt(refusal));
  }

  async openSession(id: string): Promise<void> {
    const { settings } = this.#services;
    await claimOwnership(
      settings,
      rowKeys.session(settings.audience, id),
      this.parts.caller.subject,
      SESSION_IDLE_SECONDS,
    );
  }

  /** Later calls in the session are then refused before they are charged. A row that stays grants nothing new. */
  async forgetSession(id: string): Promise<void> {
    const { settings } = this.#services;
    await releaseOwnership(settings, rowKeys.session(settings.audience, id), this.parts.caller.subject).catch(
      (cause) => this.#services.report(cause),
    );
  }

  /** Takes the server's reply. Gives the text for the client, with its receipt, unless the call had ended without. */
  async settle(reply: ServerMessage): Promise<string | undefined> {
    if (this.#ending) return this.#settleAgain(reply);
    // The id is free even if the reply can be replayed, since a replay finds its call by event, never by id.
    return this.#end(this.#accept(reply), false);
  }

  /** Ends a call that the server has not answered. Gives an error reply, with its receipt, if the call has an id. */
  async interrupt(refusal: Refusal): Promise<string | undefined> {
    if (this.#ending) return this.#ending.then(() => undefined);
    const { caller, id, session } = this.parts;
    const server = this.#server;
    const ending = this.#end(this.#closeInterrupted(refusal), true);
    // In a session, a closed stream cancels nothing (MCP 2025-11-25, "Transports").
    if (id !== undefined && session !== undefined) server?.tell?.(cancellation(id));
    caller.abort(refusal);
    return ending;
  }

  /** Ends a call that gets no reply: a notification, a stream, a call that was given up. */
  async finish(outcome: 'succeeded' | 'failed' | 'cancelled'): Promise<void> {
    const { cancels } = this.parts;
    const cancelled = outcome === 'succeeded' && cancels ? this.#services.requests.find(cancels) : undefined;
    const errorType = outcome === 'succeeded' ? undefined : outcome;
    await Promise.all([
      cancelled?.finish('cancelled'),
      this.#ending ?? this.#end(this.#close(outcome, errorType), outcome === 'cancelled'),
    ]);
  }

  #end(closing: Promise<string | undefined>, lingers: boolean): Promise<string | undefined> {
    const { key } = this.parts;
    this.#stopWaiting?.();
    this.#unwatch?.();
    this.#server = undefined;
    this.#ending = closing.finally(() => {
      this.#arguments = {};
      this.#services.exchanges.delete(this);
      if (key) this.#services.requests.release(key, lingers ? this : undefined);
    });
    return this.#ending;
  }

  async #accept(reply: ServerMessage): Promise<string | undefined> {
    let shown: ServerMessage;
    try {
      shown = await this.#screen(reply);
      await this.#remember(shown);
    } catch (cause) {
      const { code, message: reason } = this.#services.report(cause);
      return this.#closeInterrupted({ code, reason });
    }
    const { outcome, errorType } = outcomeOf(shown);
    const told = taskStateIn(shown.value, { action: this.parts.action, arguments: this.#arguments });
    const task = told && { id: digest(this.#taskKey(told.taskId)), state: told.state };
    return this.#close(outcome, errorType, shown, task);
  }

  #closeInterrupted(refusal: Refusal): Promise<string | undefined> {
    return this.#close('interrupted', refusal.code, this.#errorReply(refusal));
  }

  /** The closing event, then the receipt. A result that cannot be recorded is withheld. */
  async #close(
    outcome: Outcome,
    errorType: string | undefined,
    reply?: ServerMessage,
    task?: OutcomeEvidence['task'],
  ): Promise<string | undefined> {
    const { recorder, settings } = this.#services;
    const { events, caller, operation } = this.parts;
    const nonce = newNonce();
    try {
      const evidence: OutcomeEvidence = {
        kind: 'outcome',
        outcome,
        task,
        ...(reply && hashReply(reply, nonce)),
      };
      const position = await recorder.close(events, evidence, settings.clock());
      const receipt =
        reply && (await this.#services.signReceipt(caller.ect.claims, evidence, caller.enforced, position));
      operation.end(outcome, errorType, reply);
      if (!reply || !receipt) return undefined;
      if (outcome !== 'interrupted') this.#seal = { nonce, receipt, hashes: evidence };
      return attachReceipt(reply, nonce, receipt);
    } catch (cause) {
      const { code, message } = this.#services.report(cause);
      operation.end(outcome, code);
      return this.#errorReply({ code, reason: `the call may have run, but ${message}` })?.text;
    }
  }

  /** A resumed stream repeats a reply, which gets the same receipt. Any other late reply is dropped. */
  async #settleAgain(reply: ServerMessage): Promise<string | undefined> {
    await this.#ending;
    const seal = this.resumable ? this.#seal : undefined;
    const shown = seal && (await this.#screen(reply).catch(() => undefined));
    if (!shown) return undefined;
    const { outputHash, textHash } = hashReply(shown, seal.nonce);
    if (outputHash !== seal.hashes.outputHash || textHash !== seal.hashes.textHash) return undefined;
    return attachReceipt(shown, seal.nonce, seal.receipt);
  }

  /** The reply as this caller may see it. */
  async #screen(given: ServerMessage): Promise<ServerMessage> {
    const { settings } = this.#services;
    const { action, caller } = this.parts;
    const { result, error } = given.value;
    if (isJsonObject(result) ? error !== undefined : result !== undefined || !isJsonObject(error)) {
      throw new McpBindError('MCP_UPSTREAM_FAILED', "the server's reply is not JSON-RPC");
    }
    const reply = action === SESSION_ACTIONS.listTasks ? await this.#ownTasksIn(given) : given;
    if (settings.mode === 'observe') return reply;

    const { chain } = caller.mandate;
    const missing = missingGrant(reply, chain);
    if (missing)
      throw new McpBindError(
        'MCP_INPUT_NOT_GRANTED',
        `the server asked a question that needs ${quote(missing)}`,
      );
    if (action !== SESSION_ACTIONS.listTools) return reply;
    return filterList(
      reply,
      'tools',
      listIn(reply, 'tools').map((tool) => isToolGranted(tool, chain)),
    );
  }

  async #ownTasksIn(list: ServerMessage): Promise<ServerMessage> {
    const keys = listIn(list, 'tasks').map(({ taskId }) => this.#taskKey(String(taskId)));
    return filterList(
      list,
      'tasks',
      await findOwned(this.#services.settings, keys, this.parts.caller.subject),
    );
  }

  async #remember({ value }: ServerMessage): Promise<void> {
    const { settings } = this.#services;
    const { action, caller, chain, earlierRounds } = this.parts;
    const result = asObject(value.result);
    const taskId = createdTaskId(result);
    if (taskId !== undefined)
      await claimOwnership(settings, this.#taskKey(taskId), caller.subject, TASK_SECONDS);
    if (result.resultType === 'input_required') {
      const call = callDigest(settings.audience, chain, { action, arguments: this.#arguments });
      const round = { ect: caller.ect.claims.jti, count: earlierRounds + 1 };
      await awaitRound(settings, rowKeys.rounds(call, result.requestState), round);
    }
  }

  #taskKey(taskId: string) {
    return rowKeys.task(this.#services.settings.audience, this.parts.session, taskId);
  }

  #errorReply(refusal: Refusal): ServerMessage | undefined {
    const { id } = this.parts;
    return id === undefined ? undefined : ownReply(errorReply(id, refusal));
  }
}

/** The error types are those of the semantic conventions: the JSON-RPC code, or `tool_error`. */
function outcomeOf({ value }: ServerMessage): { outcome: Outcome; errorType?: string } {
  if (!isJsonObject(value.result)) {
    const { code } = asObject(value.error);
    return { outcome: 'failed', errorType: typeof code === 'number' ? String(code) : '_OTHER' };
  }
  if (value.result.isError === true) return { outcome: 'failed', errorType: 'tool_error' };
  return { outcome: value.result.resultType === 'input_required' ? 'input_required' : 'succeeded' };
}
