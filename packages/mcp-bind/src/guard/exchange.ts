import { digest } from '@actect/core';
import { asObject, isJsonObject, quote } from '@actect/core/internal';
import type { Outcome, OutcomeEvidence } from '@actect/guard';
import { McpBindError, type Refusal } from '@actect/guard';
import type { Chain, ReplyHashes, Round, VerifiedCaller } from '@actect/guard/internal';
import { callDigest, inBackground, rowKeys } from '@actect/guard/internal';
import type { CallEvents } from '@actect/jep-ledger/internal';
import { SESSION_ACTIONS } from '../wire/actions.js';
import type { Call } from '../wire/call.js';
import { cancellation, type RequestId } from '../wire/message.js';
import { newNonce } from '../wire/nonce.js';
import { errorReply, ownReply, type ServerMessage } from '../wire/reply.js';
import { attachReceipt, hashReply } from '../wire/reply-receipt.js';
import { type CallEvent, type CallState, isOver, nextState } from './call-state.js';
import { adjustGreeting, filterList, listIn, missingGrant } from './disclosure.js';
import {
  awaitRound,
  claimOwnership,
  createdTaskId,
  findOwned,
  releaseOwnership,
  SESSION_IDLE_SECONDS,
  TASK_SECONDS,
} from './ownership.js';
import type { ListRequest } from './pins.js';
import type { Services } from './services.js';
import { taskStateIn } from './task-state.js';
import type { Operation } from './telemetry.js';

const RESUME_SECONDS = 600;

export const NO_REPLY: Refusal = { code: 'MCP_UPSTREAM_FAILED', reason: 'the server gave no reply' };

export interface ExchangeParts {
  readonly caller: VerifiedCaller;
  readonly chain: Chain;
  readonly action: string;
  readonly events: CallEvents;
  readonly operation: Operation;
  readonly decidedAt: number;
  /** What the call's next round will continue, if the server asks for one. */
  readonly round: Round;
  readonly id?: RequestId;
  readonly session?: string;
  /** Which of the server's tool lists applies to it. */
  readonly view: string;
  /** Its key in the request table, and the key of the request that it cancels. */
  readonly key?: string;
  readonly cancels?: string;
}

/** A way to send the server a message of the guard's own, in the session of a call. */
export interface ServerLink {
  tell?(message: string): void;
}

/** A call that the guard has let through, from its recorded decision to its closing event. */
export class Exchange {
  readonly parts: ExchangeParts;
  readonly #services: Services;
  #state: CallState = 'running';
  /** Dropped at the end, since an ended exchange may linger and arguments can be large. */
  #arguments: Call['arguments'];
  readonly #listRequest: ListRequest | undefined;
  #server: ServerLink | undefined;
  #onEnd: (() => void) | undefined;
  #unwatch: (() => void) | undefined;
  #openStreams = 0;
  #latestEvent: string | undefined;
  /** Calls off the wait for a resumption. */
  #stopWaiting: (() => void) | undefined;
  /** Once the call is over: the writing of its closing event, which gives the reply for the client. */
  #ending: Promise<string | undefined> | undefined;
  #seal: { nonce: string; receipt: string; hashes: ReplyHashes } | undefined;

  constructor(services: Services, parts: ExchangeParts, args: Call['arguments']) {
    this.#services = services;
    this.parts = parts;
    this.#arguments = args;
    if (parts.action === SESSION_ACTIONS.listTools)
      this.#listRequest = services.pins.noteListRequest(parts.view, args.cursor);
    services.exchanges.add(this);
    if (parts.key) services.requests.fill(parts.key, this);
  }

  get state(): CallState {
    return this.#state;
  }

  /** Whether the call is still open, and the client can fetch its reply on another stream. */
  get resumable(): boolean {
    return this.#latestEvent !== undefined && !isOver(this.#state);
  }

  /** The server that has the call, until the call is over. */
  get server(): ServerLink | undefined {
    return this.#server;
  }

  /** Notes which server has the call, so that it can be told if the call is cut off. */
  handedTo(server: ServerLink): void {
    if (isOver(this.#state)) return;
    this.#server = server;
    const cancelled = this.#cancelled;
    if (cancelled) cancelled.#advance('cancellationSent');
  }

  /** `listener` is called as soon as the call is over, which is before its closing event is durable. */
  onEnd(listener: () => void): void {
    if (isOver(this.#state)) listener();
    else this.#onEnd = listener;
  }

  /** Calls `onLapse` if the call's mandate ends before the call does. Only the first `onLapse` is kept. */
  watchMandate(onLapse: (refusal: Refusal) => void): void {
    if (!isOver(this.#state)) this.#unwatch ??= this.#services.watcher.watch(this.parts.chain, onLapse);
  }

  /** Notes the latest event on the call's stream, by which a resumption of that stream is known. */
  passEvent(eventKey: string): void {
    this.#services.requests.moveToEvent(this, eventKey, this.#latestEvent);
    this.#latestEvent = eventKey;
  }

  streamOpened(): void {
    this.#openStreams++;
    this.#advance('streamResumed');
  }

  /** A call that is left without a stream waits a while for the client to resume it. */
  streamClosed(): void {
    if (--this.#openStreams > 0 || !this.resumable || !this.#advance('streamLost')) return;
    this.#stopWaiting = inBackground(RESUME_SECONDS, () => this.interrupt(NO_REPLY));
    // Its own stream watched the mandate until now, and a later one may come under another.
    this.watchMandate((refusal) => this.interrupt(refusal));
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
    // The id is free even if the reply can be replayed, since a replay finds its call by event, never by id.
    return this.#advance('serverDone') ? this.#end(this.#accept(reply)) : this.#settleAgain(reply);
  }

  /** Ends a call that the server has not answered. Gives an error reply, with its receipt, if the call has an id. */
  async interrupt(refusal: Refusal): Promise<string | undefined> {
    if (!this.#advance('givenUp')) return this.#ending?.then(() => undefined);
    const { caller, id, key } = this.parts;
    const server = this.#server;
    const ending = this.#end(this.#closeInterrupted(refusal));
    // In a session or on stdio, a closed stream cancels nothing (MCP 2025-11-25, "Transports").
    if (id !== undefined && key !== undefined) server?.tell?.(cancellation(id));
    caller.abort(refusal);
    return ending;
  }

  /** Ends a call that gets no reply: a notification, a stream, a call that was given up. */
  async finish(outcome: 'succeeded' | 'failed' | 'cancelled'): Promise<void> {
    const cancelling = outcome === 'succeeded' ? this.#cancelled?.finish('cancelled') : undefined;
    if (this.#advance(outcome === 'cancelled' ? 'givenUp' : 'serverDone'))
      void this.#end(this.#close(outcome, outcome === 'succeeded' ? undefined : outcome));
    await Promise.all([cancelling, this.#ending]);
  }

  /** The call that this one cancels. */
  get #cancelled(): Exchange | undefined {
    const { cancels } = this.parts;
    return cancels === undefined ? undefined : this.#services.requests.find(cancels);
  }

  /** The only place where the state changes. Says whether it has. */
  #advance(event: CallEvent): boolean {
    const next = nextState(this.#state, event);
    if (next === undefined) return false;
    if (this.#state === 'detached') this.#stopWaiting?.();
    this.#state = next;
    return true;
  }

  #end(closing: Promise<string | undefined>): Promise<string | undefined> {
    const { key } = this.parts;
    this.#server = undefined;
    this.#ending = closing.finally(() => {
      this.#arguments = {};
      this.#services.exchanges.delete(this);
      if (key) this.#services.requests.release(key, this.#state === 'abandoned' ? this : undefined);
    });
    this.#unwatch?.();
    this.#onEnd?.();
    // These hold on to the request's text.
    this.#unwatch = this.#onEnd = undefined;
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
    const seal = this.#latestEvent === undefined ? undefined : this.#seal;
    const shown = seal && (await this.#screen(reply).catch(() => undefined));
    if (!shown) return undefined;
    const { outputHash, textHash } = hashReply(shown, seal.nonce);
    if (outputHash !== seal.hashes.outputHash || textHash !== seal.hashes.textHash) return undefined;
    return attachReceipt(shown, seal.nonce, seal.receipt);
  }

  /** The reply as this caller may see it. */
  async #screen(given: ServerMessage): Promise<ServerMessage> {
    const { settings, pins } = this.#services;
    const { action, caller } = this.parts;
    const { chain } = caller.mandate;
    const { result, error } = given.value;
    if (isJsonObject(result) ? error !== undefined : result !== undefined || !isJsonObject(error)) {
      throw new McpBindError('MCP_UPSTREAM_FAILED', "the server's reply is not JSON-RPC");
    }
    let reply = given;
    if (action === SESSION_ACTIONS.initialize) reply = adjustGreeting(pins.screenGreeting(given, chain));
    if (this.#listRequest) reply = pins.screenList(given, chain, this.#listRequest);
    if (action === SESSION_ACTIONS.listTasks) reply = await this.#ownTasksIn(given);
    if (settings.mode === 'observe') return reply;

    const missing = missingGrant(reply, chain);
    if (missing)
      throw new McpBindError(
        'MCP_INPUT_NOT_GRANTED',
        `the server asked a question that needs ${quote(missing)}`,
      );
    return reply;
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
    const { action, caller, chain, round } = this.parts;
    const result = asObject(value.result);
    const taskId = createdTaskId(result);
    if (taskId !== undefined)
      await claimOwnership(settings, this.#taskKey(taskId), caller.subject, TASK_SECONDS);
    if (result.resultType === 'input_required') {
      const call = callDigest(settings.audience, chain, { action, arguments: this.#arguments });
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
