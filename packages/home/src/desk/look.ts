// Answers the console's questions. Each answer is plain JSON of bounded size, since it may go to another machine.
import type { Mandate } from '@actect/act';
import { ActectError, type JsonObject, type JsonValue } from '@actect/core';
import { asObject, quote, systemClock } from '@actect/core/internal';
import { McpBindError, type PendingApproval, type Restrictions } from '@actect/guard';
import {
  APPROVAL_PREFIX,
  type ApprovalRow,
  budgetsLeft,
  CHAIN_PREFIX,
  decodeHeld,
  getRow,
  identityOf,
  type KnownRow,
  listRows,
  mayAnswer,
  type Projection,
  readRestrictions,
  rootOf,
  rowKeys,
} from '@actect/guard/internal';
import { toolName } from '@actect/mcp-bind';
import { lastSeen, type SeenDefinitions } from '../definitions.js';
import { describeError, usageError } from '../errors.js';
import type { Home } from '../home.js';
import { findIdentity } from '../identities.js';
import { audiencesOf } from '../mandate-file.js';
import { pinChanges } from '../pin-changes.js';
import { shortened } from '../text.js';
import { readTrust } from '../trust.js';
import type { Viewer } from './desk.js';
import { recentCalls } from './recent.js';
import type {
  BudgetView,
  CallContext,
  ChangedTool,
  HomeView,
  MarkView,
  Overview,
  OverviewQuery,
  ReportView,
} from './views.js';

/** Of each list that is asked for or given. */
const MAX_ITEMS = 200;
const MAX_DESCRIPTION_LENGTH = 10_000;
const MAX_DIFF_LENGTH = 50_000;

type Mark = Restrictions['marks'][number];

/** `viewer` is absent at the home's own desk, where everything can be seen. */
export async function look(
  home: Home,
  state: Projection,
  query: JsonObject,
  viewer?: Viewer,
): Promise<JsonValue> {
  const answer =
    query.about === 'report'
      ? await report(home, viewer)
      : await new Survey(home, state).overview(overviewQuery(query), viewer);
  return answer as unknown as JsonValue;
}

function overviewQuery({ about, calls, mandates, recent }: JsonObject): OverviewQuery {
  const isList = (list: unknown): list is string[] =>
    Array.isArray(list) &&
    list.length <= MAX_ITEMS &&
    list.every((item) => typeof item === 'string' && /^[\w-]{1,64}$/.test(item));
  const { text, outcome, limit } = asObject(recent);
  const isLimit = typeof limit === 'number' && limit >= 0 && limit <= MAX_ITEMS;
  if (
    about !== 'overview' ||
    !isList(calls) ||
    !isList(mandates) ||
    typeof text !== 'string' ||
    typeof outcome !== 'string' ||
    !isLimit
  )
    throw usageError(
      'the query is not one that this version of actect answers; use the same version on both sides',
    );
  return { about, calls, mandates, recent: { text, outcome, limit } };
}

async function report(home: Home, viewer: Viewer | undefined): Promise<ReportView> {
  if (viewer && !viewer.isOperator)
    throw new McpBindError(
      'MCP_DIRECTIVE_WRONG_OPERATOR',
      `${quote(viewer.identity)} is no operator; only an operator may see a report`,
    );
  const { verifyHome } = await import('../audit/verify-home.js');
  const { describeTrustFile, FOR_REPORT, packReport } = await import('@actect/audit/internal');
  const audit = await verifyHome(home, { seal: true, ...FOR_REPORT });
  // A report gets passed on, so it has no arguments, as with `actect report`.
  for (const call of audit.run?.calls ?? []) call.arguments = undefined;
  return packReport(audit, describeTrustFile(home.trustPath, await readTrust(home)));
}

/** One reading of a home. */
class Survey {
  readonly #home: Home;
  readonly #state: Projection;
  readonly #now = Math.floor(systemClock());
  readonly #seen = new Map<string, SeenDefinitions | undefined>();
  readonly #problems: string[] = [];

  constructor(home: Home, state: Projection) {
    this.#home = home;
    this.#state = state;
  }

  async overview(query: OverviewQuery, viewer: Viewer | undefined): Promise<Overview> {
    const trust = await readTrust(this.#home);
    const { marks, pause } = await readRestrictions(this.#state, this.#now);
    const seesAll = !viewer || viewer.isOperator;
    const calls: Overview['calls'] = {};
    for await (const { row } of listRows<ApprovalRow>(this.#state, APPROVAL_PREFIX, this.#now)) {
      if (!query.calls.includes(row.id)) continue;
      const chain = row.chain.map(decodeHeld);
      if (seesAll || mayAnswer(viewer.identity, chain, trust))
        calls[row.id] = this.#contextOf(row, chain, marks);
    }
    if (!seesAll) return { calls };

    const { mandates, budgets } = await this.#mandates(query.mandates);
    const home: HomeView = {
      audience: await findIdentity(this.#home, trust, 'server').catch(this.#noteProblem),
      pause: pause && { by: pause.by, since: pause.since },
      marks: marks.slice(0, MAX_ITEMS).map(markView),
      budgets,
      changes: this.#changes(mandates),
      recent: await recentCalls(this.#state, query.recent).catch(this.#noteProblem),
      problems: this.#problems,
    };
    return { calls, home };
  }

  #contextOf(
    { audience, action, cause }: PendingApproval,
    chain: readonly Mandate[],
    marks: readonly Mark[],
  ): CallContext {
    const { iss, sub } = rootOf(chain).claims;
    const isCause = ({ issuer, subject, name }: Mark) =>
      issuer === iss && subject === sub && cause?.marks?.includes(name);
    const seen = this.#seenAt(audience);
    // A pinned tool runs only as it was pinned, whatever the server has said since.
    const pin = chain
      .flatMap(({ claims }) => claims.cap)
      .find((each) => each.action === action && each.constraints?.pin)?.constraints?.pin;
    const description = seen?.definitions.get(pin ?? seen.latest.get(action)?.[0] ?? '')?.description;
    return {
      description:
        typeof description === 'string' ? shortened(description, MAX_DESCRIPTION_LENGTH) : undefined,
      marks: marks.filter(isCause).map(markView),
    };
  }

  async #mandates(identities: readonly string[]) {
    const asked = new Set(identities);
    const rows = await this.#state.read(identities.map(rowKeys.mandate), this.#now);
    const mandates: Mandate[] = [];
    const budgets: Record<string, BudgetView[]> = {};
    for await (const { row } of listRows<KnownRow>(this.#state, CHAIN_PREFIX, this.#now)) {
      const mandate = decodeHeld(row.tokens[0] as string);
      const identity = identityOf(mandate.claims);
      if (!asked.has(identity)) continue;
      mandates.push(mandate);
      const left = budgetsLeft(mandate.claims, getRow(rows, rowKeys.mandate(identity)) ?? {}, this.#now);
      budgets[identity] = left.map(({ action, ...budget }) => ({
        ...budget,
        tool: action && (toolName(action) ?? action),
      }));
    }
    return { mandates, budgets };
  }

  /** A change is given once, however many mandates pin the earlier definition. */
  #changes(mandates: readonly Mandate[]): ChangedTool[] {
    const servers = new Set(mandates.flatMap(audiencesOf));
    const changes = [...servers].flatMap((server) => {
      const granted = mandates
        .filter((mandate) => audiencesOf(mandate).includes(server))
        .flatMap(({ claims }) => claims.cap);
      const seen = granted.some(({ constraints }) => constraints?.pin) && this.#seenAt(server);
      return seen ? pinChanges(granted, seen).map((change) => ({ ...change, server })) : [];
    });
    return changes.slice(0, MAX_ITEMS).map(({ server, summary, diff }) => {
      const whole = diff.join('\n');
      const isCut = whole.length > MAX_DIFF_LENGTH;
      return { server, summary, diff: isCut ? shortened(whole, MAX_DIFF_LENGTH).split('\n') : diff, isCut };
    });
  }

  #seenAt(server: string): SeenDefinitions | undefined {
    try {
      if (!this.#seen.has(server)) this.#seen.set(server, lastSeen(this.#home, server));
    } catch (error) {
      this.#seen.set(server, this.#noteProblem(error));
    }
    return this.#seen.get(server);
  }

  /** One damaged part must not hide the calls that wait. */
  readonly #noteProblem = (error: unknown): undefined => {
    if (!(error instanceof ActectError)) throw error;
    this.#problems.push(describeError(error));
  };
}

function markView({ name, subject, action, audience, setAt, until }: Mark): MarkView {
  return { name, subject, tool: toolName(action) ?? action, server: audience, setAt, until };
}
