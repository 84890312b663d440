// Finds the value of each component in a message, or in the request that it answers (RFC 9421 §2.4).
import type { MaybePromise } from '@actect/core';
import { quote } from '@actect/core/internal';
import type { Component } from './components.js';
import { REQUEST_COMPONENTS, RequestTarget } from './derived.js';
import { HttpSigError } from './errors.js';
import { type FetchMessageOptions, isPlain, readClone, toPlain } from './fetch-message.js';
import { FieldSection, fieldType } from './fields.js';
import { isRequest, type Message, type RequestMessage } from './message.js';
import { serializeMember } from './structured-fields/serialize.js';
import type { FieldType } from './structured-fields/types.js';

export type AnyRequest = RequestMessage | Request;
export type AnyMessage = Message | Request | Response;

export interface MessageOptions extends FetchMessageOptions {
  /** The request that a response answers, for components marked `req`. */
  request?: AnyRequest;
  /** The structured types of fields covered with `sf`, by lower-case name. Standard ones are known. */
  structuredFields?: Readonly<Record<string, FieldType>>;
}

/** Reads a Fetch message's body only if `withBody`, and from a clone. */
export function openMessage(
  input: AnyMessage,
  options: MessageOptions,
  withBody: boolean,
): MaybePromise<MessageContext> {
  const { request: answered, structuredFields } = options;
  const request = answered && new MessageContext(toPlain(answered, options));
  const message = toPlain(input, options);
  if (isPlain(input) || !withBody) return new MessageContext(message, request, structuredFields);
  return readClone(input, options).then(
    (body) => new MessageContext({ ...message, body }, request, structuredFields),
  );
}

export class MessageContext {
  readonly message: Message;
  readonly headers: FieldSection;
  readonly #request: MessageContext | undefined;
  readonly #structuredFields: MessageOptions['structuredFields'];
  #trailers: FieldSection | undefined;
  #target: RequestTarget | undefined;

  constructor(message: Message, request?: MessageContext, types?: MessageOptions['structuredFields']) {
    this.message = message;
    this.headers = new FieldSection(message.headers);
    this.#request = request;
    this.#structuredFields = types;
  }

  get trailers(): FieldSection {
    this.#trailers ??= new FieldSection(this.message.trailers ?? []);
    return this.#trailers;
  }

  get request(): MessageContext {
    if (isRequest(this.message)) refuseContext('a request cannot cover a component marked "req"');
    return this.#request ?? refuseContext('a component marked "req" needs the "request" option');
  }

  get target(): RequestTarget {
    if (!isRequest(this.message)) refuseContext('a response covers the parts of a request only with "req"');
    this.#target ??= new RequestTarget(this.message);
    return this.#target;
  }

  has(component: Component): boolean {
    const { name, parameters } = component;
    if (name === '@query-param') {
      return this.#source(component).target.queryParameter(parameters.get('name') as string) !== undefined;
    }
    if (name.startsWith('@')) return isRequest(this.#source(component).message) !== (name === '@status');
    const section = this.section(component);
    const key = parameters.get('key') as string | undefined;
    return section.has(name) && (key === undefined || section.dictionary(name).has(key));
  }

  /** A header and a trailer of one name are never merged (§2.1.4). */
  section(component: Component): FieldSection {
    const source = this.#source(component);
    return component.parameters.has('tr') ? source.trailers : source.headers;
  }

  value(component: Component): string {
    const { name, parameters } = component;
    if (!name.startsWith('@')) return this.#fieldValue(component);
    const source = this.#source(component);
    const derive = REQUEST_COMPONENTS.get(name);
    if (derive) return derive(source.target, parameters.get('name') as string);
    // §2.2.9
    return isRequest(source.message) ? refuseContext('a request has no @status') : `${source.message.status}`;
  }

  #source({ parameters }: Component): MessageContext {
    return parameters.has('req') ? this.request : this;
  }

  #fieldValue(component: Component): string {
    const { name, parameters } = component;
    const section = this.section(component);
    if (parameters.has('bs')) return section.binaryValue(name);
    const key = parameters.get('key') as string | undefined;
    if (key === undefined && !parameters.has('sf')) return section.value(name);

    const type = fieldType(name, this.#structuredFields);
    if (key === undefined) {
      if (type) return section.strictValue(name, type);
      throw new HttpSigError('SIG_FIELD_TYPE', `give the type of ${quote(name)} in "structuredFields"`);
    }
    if (type && type !== 'dictionary') {
      throw new HttpSigError('SIG_FIELD_TYPE', `${quote(name)} is not a Dictionary (RFC 9421 §2.1.2)`);
    }
    const member = section.dictionary(name).get(key);
    if (member) return serializeMember(member);
    throw new HttpSigError('SIG_COMPONENT_ABSENT', `${quote(name)} has no member ${quote(key)}`);
  }
}

function refuseContext(detail: string): never {
  throw new HttpSigError('SIG_COMPONENT_CONTEXT', `${detail} (RFC 9421 §2.2, §2.4)`);
}
