// Spans and metrics under OpenTelemetry's semantic conventions for MCP. Without an SDK they cost next to nothing.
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
import type { DecisionEvidence, Outcome } from '../evidence/format.js';
import type { ClientMessage } from '../wire/message.js';

const SCOPE = '@actect/mcp-bind';
const DURATION_BUCKETS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];

export interface Operation {
  /** For running the server's handler, so that its spans fall under this one. */
  readonly context: Context;
  decided(decision: DecisionEvidence, subject: string): void;
  /** `errorType` is a code, never a message. */
  end(outcome: Outcome | undefined, errorType: string | undefined): void;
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

  rejected(code: string): void {
    this.#rejections.add(1, { 'actect.code': code });
  }

  /** Only requests and notifications are operations. Answers, GET and DELETE are just counted. */
  start(message: ClientMessage | undefined, transport: 'tcp' | 'pipe'): Operation {
    const count = ({ verdict, enforced, refusal }: DecisionEvidence) => {
      const labels = {
        'actect.verdict': verdict,
        'actect.enforced': enforced,
        ...(refusal && { 'actect.code': refusal.code }),
      };
      this.#decisions.add(1, labels);
      return labels;
    };
    if (!message || message.kind === 'answer') return { context: context.active(), decided: count, end() {} };

    const { method, params, meta } = message;
    const labels: Attributes = { 'mcp.method.name': method, 'network.transport': transport };
    const parent =
      meta.traceparent === undefined ? context.active() : propagation.extract(context.active(), meta);
    const span = this.#tracer.startSpan(method, { kind: SpanKind.SERVER, attributes: labels }, parent);
    if (message.kind === 'request') span.setAttribute('jsonrpc.request.id', String(message.id));
    const tool = method === 'tools/call' ? String(params.name) : undefined;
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
        if (tool === undefined || decision.verdict !== 'allowed') return;
        Object.assign(labels, { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': tool });
        span.updateName(`${method} ${tool}`);
      },
      end: (outcome, errorType) => {
        if (errorType !== undefined) {
          labels['error.type'] = errorType;
          span.setStatus({ code: SpanStatusCode.ERROR });
        }
        span.setAttributes({ 'actect.outcome': outcome, ...labels }).end();
        this.#duration.record((performance.now() - startedAt) / 1000, labels);
      },
    };
  }
}
