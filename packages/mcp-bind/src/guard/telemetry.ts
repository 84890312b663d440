// Spans and metrics under OpenTelemetry's semantic conventions for MCP. Without an SDK they cost next to nothing.
import type { JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import type { DecisionEvidence, Outcome } from '@actect/guard';
import {
  type Attributes,
  type Context,
  context,
  metrics,
  propagation,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import type { ClientMessage } from '../wire/message.js';
import type { ServerMessage } from '../wire/reply.js';

const SCOPE = '@actect/mcp-bind';
const DURATION_BUCKETS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];

/** The JSON-RPC errors that the conventions blame on the caller, and so do not count as a server's errors. */
const CALLER_FAULTS = ['-32700', '-32600', '-32601', '-32602', '-32002'];

const MAX_PROMPT_NAME_LENGTH = 256;

export interface Operation {
  /** For running the server's handler, so that its spans fall under this one. */
  readonly context: Context;
  decided(decision: DecisionEvidence, subject: string): void;
  /** `errorType` is a code, never a message. */
  end(outcome: Outcome | undefined, errorType: string | undefined, reply?: ServerMessage): void;
}

export class Telemetry {
  readonly #tracer = trace.getTracer(SCOPE);
  readonly #meter = metrics.getMeter(SCOPE);
  readonly #duration = this.#meter.createHistogram('mcp.server.operation.duration', {
    unit: 's',
    advice: { explicitBucketBoundaries: DURATION_BUCKETS },
  });
  readonly #decisions = this.#meter.createCounter('actect.guard.decisions', { unit: '{decision}' });
  readonly #rejections = this.#meter.createCounter('actect.guard.rejections', { unit: '{request}' });

  /** Tells apart the guards of one process. */
  readonly #audience: string;

  constructor(audience: string) {
    this.#audience = audience;
  }

  rejected(code: string): void {
    this.#rejections.add(1, { 'actect.audience': this.#audience, 'actect.code': code });
  }

  /** Only requests and notifications are operations. Answers, GET and DELETE are just counted. */
  start(message: ClientMessage | undefined, transport: 'tcp' | 'pipe'): Operation {
    const count = ({ verdict, enforced, refusal }: DecisionEvidence) => {
      const labels = {
        'actect.audience': this.#audience,
        'actect.verdict': verdict,
        'actect.enforced': enforced,
        ...(refusal && { 'actect.code': refusal.code }),
      };
      this.#decisions.add(1, labels);
      return labels;
    };
    if (!message || message.kind === 'answer') return { context: context.active(), decided: count, end() {} };

    const { method, params, meta } = message;
    const labels: Attributes = {
      'actect.audience': this.#audience,
      'mcp.method.name': method,
      'network.transport': transport,
    };
    const parent =
      meta.traceparent === undefined ? context.active() : propagation.extract(context.active(), meta);
    const span = this.#tracer.startSpan(method, { kind: SpanKind.SERVER, attributes: labels }, parent);
    if (message.kind === 'request') span.setAttribute('jsonrpc.request.id', String(message.id));
    const tool = method === 'tools/call' ? String(params.name) : undefined;
    const prompt = promptOf(method, params);
    const startedAt = performance.now();
    return {
      context: trace.setSpan(parent, span),
      decided(decision, subject) {
        span.setAttributes({
          'actect.action': decision.action,
          'actect.subject': subject,
          ...count(decision),
        });
        // A refused name is the caller's invention, and would make labels without end.
        if (decision.verdict !== 'allowed') return;
        if (tool !== undefined)
          Object.assign(labels, { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': tool });
        if (prompt !== undefined) labels['gen_ai.prompt.name'] = prompt;
        if (tool ?? prompt) span.updateName(`${method} ${tool ?? prompt}`);
      },
      end: (outcome, errorType, reply) => {
        const { code } = asObject(reply?.value.error);
        if (typeof code === 'number') labels['rpc.status_code'] = String(code);
        if (errorType !== undefined && !CALLER_FAULTS.includes(errorType)) {
          labels['error.type'] = errorType;
          span.setStatus({ code: SpanStatusCode.ERROR });
        }
        span.setAttributes({ 'actect.outcome': outcome, ...labels }).end();
        // A mandate need not list prompts, so only the server's result shows that the name is not an invention.
        if (outcome !== 'succeeded' && outcome !== 'input_required') delete labels['gen_ai.prompt.name'];
        this.#duration.record((performance.now() - startedAt) / 1000, labels);
      },
    };
  }
}

function promptOf(method: string, params: JsonObject): string | undefined {
  const ref = asObject(params.ref);
  const completesPrompt = method === 'completion/complete' && ref.type === 'ref/prompt';
  const name = method === 'prompts/get' ? params.name : completesPrompt && ref.name;
  return typeof name === 'string' ? name.slice(0, MAX_PROMPT_NAME_LENGTH) : undefined;
}
