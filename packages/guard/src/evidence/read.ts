import { isJsonObject } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import { EVIDENCE_VERSION, type Evidence, OUTCOMES, TASK_STATES } from './format.js';

type Check = (value: unknown) => boolean;
type Shape = Readonly<Record<string, Check>>;

const text: Check = (value) => typeof value === 'string';
const count: Check = (value) => Number.isSafeInteger(value) && (value as number) >= 0;
const amount: Check = (value) => typeof value === 'number' && value >= 0;
const decimal: Check = (value) =>
  text(value) && /^\d{1,700}(\.\d{1,700})?(e[+-]\d{1,3})?$/.test(value as string);
const flag: Check = (value) => typeof value === 'boolean';
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value);
const oneOf =
  (choices: readonly unknown[]): Check =>
  (value) =>
    choices.includes(value);
const listOf =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
const mapOf =
  (check: Check): Check =>
  (value) =>
    isJsonObject(value) && Object.values(value).every(check);
const shaped =
  (shape: Shape): Check =>
  (value) =>
    isJsonObject(value) && misfit(value, shape) === undefined;

function misfit(value: Record<string, unknown>, shape: Shape): string | undefined {
  for (const name in shape) if (!shape[name]?.(value[name])) return name;
  return undefined;
}

const position = { store: text, order: count, writer: optional(text) };
const tokenEntry = { chain: text, token: text };

export const isMandateRow = shaped({
  payload: text,
  until: count,
  revoked: optional(oneOf([true])),
  revokedAt: optional(count),
  calls: optional(mapOf(count)),
  rates: optional(mapOf(listOf(listOf(count)))),
  totals: optional(mapOf(decimal)),
});

const isMark = shaped({
  ...position,
  name: text,
  issuer: text,
  subject: text,
  action: text,
  audience: text,
  setAt: count,
  until: count,
});

const SHAPES: Record<Evidence['kind'], Shape> = {
  decision: {
    ...position,
    audience: text,
    profile: oneOf(['standard', 'poc']),
    chain: text,
    ect: text,
    wit: optional(text),
    action: text,
    inputActions: optional(listOf(text)),
    facts: optional(mapOf(flag)),
    definition: optional(text),
    verdict: oneOf(['allowed', 'refused', 'pending']),
    enforced: flag,
    refusal: optional(
      shaped({ code: text, hop: optional(count), rule: optional(text), argument: optional(text) }),
    ),
    matched: optional(listOf(count)),
    charged: optional(listOf(shaped({ hop: count, capability: optional(count), amount: optional(amount) }))),
    marks: optional(listOf(text)),
    approvalId: optional(text),
    approval: optional(text),
    continues: optional(text),
  },
  outcome: {
    outcome: oneOf(OUTCOMES),
    outputHash: optional(text),
    textHash: optional(text),
    task: optional(shaped({ id: text, state: oneOf(TASK_STATES) })),
  },
  mandate: { chain: listOf(text), granted: optional(flag) },
  approval: { ...tokenEntry, audience: text, store: optional(text), order: optional(count) },
  revocation: { ...tokenEntry, ...position, audience: text, renews: optional(listOf(text)) },
  directive: { ...position, audience: text, token: text },
  rebuild: { store: text, cause: text },
  state: {
    mandates: optional(mapOf(isMandateRow)),
    ects: optional(mapOf(count)),
    marks: optional(listOf(isMark)),
    pause: optional(shaped({ ...position, by: text, since: count })),
    unfinished: optional(
      shaped({
        calls: optional(mapOf(text)),
        rounds: optional(mapOf(count)),
        approvals: optional(mapOf(count)),
      }),
    ),
  },
  segment: {
    entries: count,
    first: text,
    earliest: optional(count),
    latest: optional(count),
    lastCall: optional(count),
    store: optional(text),
    order: optional(count),
    writer: optional(text),
  },
  recovery: { log: text, bytes: count, digest: text },
  rejections: {
    audience: text,
    since: count,
    counts: mapOf(count),
    expired: optional(
      listOf(shaped({ subject: text, mandate: text, exp: count, action: optional(text), count })),
    ),
  },
  ect: { ...tokenEntry, wit: optional(text) },
  receipt: tokenEntry,
  record: tokenEntry,
};

/** The evidence in a ledger event, if it has any. Only its shape is checked. */
export function readEvidence(event: { readonly metadata: object }): Evidence | undefined {
  const { actect: evidence } = event.metadata as { actect?: unknown };
  if (evidence === undefined) return undefined;
  if (!isJsonObject(evidence) || evidence.version !== EVIDENCE_VERSION) {
    throw new McpBindError(
      'MCP_EVIDENCE_VERSION',
      `this release reads evidence of version ${EVIDENCE_VERSION} only`,
    );
  }
  const kind = evidence.kind as Evidence['kind'];
  const isKnown = text(kind) && Object.hasOwn(SHAPES, kind);
  const fault = !count(evidence.time) ? 'time' : isKnown ? misfit(evidence, SHAPES[kind]) : 'kind';
  if (fault) throw new McpBindError('MCP_EVIDENCE_MALFORMED', `the evidence has no valid "${fault}"`);
  return evidence as Evidence;
}
