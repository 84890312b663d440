// What the page and the command say to each other. Each request is a POST of JSON to /api/NAME.
import type { JsonObject } from '@actect/core';
import type { CallContext, HomeView, RecentFilter } from '@actect/home/internal/desk/views';

/** The most waiting calls, mandates or recent calls that the page shows at a time. */
export const MAX_SHOWN = 200;

export interface Api {
  /** Trades the link's one-time token for the secret that every other request needs. */
  session(request: { token: string }): { secret: string };
  /** Waits a few seconds for the board to differ from the version `seen`, and leaves it out if it does not. */
  board(request: BoardQuery & { seen?: string }): { version: string; board?: Board };
  answer(request: { id: string; fingerprint: string; approved: boolean; reason?: string }): null;
  revoke(request: { identity: string }): null;
  /** `audience` is the home's, as the page shows it. */
  pause(request: { audience?: string }): null;
  resume(request: { audience?: string }): null;
  clearMark(request: { audience?: string; subject: string; name: string }): null;
  /** Gives a path at which a report is made, once. */
  report(request: object): { path: string };
}

export interface BoardQuery {
  /** How many of the waiting calls to give. */
  readonly waiting: number;
  /** The ids of those that are on the page. They come first, so that one is left out only if it no longer waits. */
  readonly shown: readonly string[];
  readonly recent: RecentFilter;
}

/** All that the page shows. */
export interface Board {
  /** Its origin. Absent in the person's own home. */
  readonly gateway?: string;
  /** The oldest of those that wait. */
  readonly waiting: readonly WaitingCall[];
  readonly waitingCount: number;
  /** The oldest of those in force. */
  readonly mandates: readonly LiveMandate[];
  readonly mandateCount: number;
  /** Absent at a gateway where the person is no operator. */
  readonly home?: HomeView;
}

export interface WaitingCall extends CallContext {
  readonly id: string;
  /** The digest of all that an answer signs. An answer names it, and so cannot go to another call. */
  readonly fingerprint: string;
  readonly server: string;
  readonly tool: string;
  /** The root mandate's issuer, then each holder down to the agent that calls. */
  readonly parties: readonly string[];
  readonly purpose: string;
  readonly arguments: JsonObject;
  readonly requestedAt: number;
  readonly cause?: { readonly rule: string; readonly reason: string };
}

export interface LiveMandate {
  readonly identity: string;
  /** The identity of the mandate from which it was delegated. */
  readonly parent?: string;
  readonly id: string;
  readonly issuer: string;
  readonly subject: string;
  readonly servers: readonly string[];
  readonly purpose: string;
  readonly expires: number;
  /** What it allows, in plain words. */
  readonly terms: readonly string[];
}
