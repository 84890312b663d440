// Compiled, and never run.
import { signatureMiddleware, wimseMiddleware } from '@actect/http-sig/node';
import type { Guard } from '@actect/mcp-bind';
import express from 'express';
import { mcp } from '../tools.js';

declare const guard: Guard;

export const app = express()
  .use(signatureMiddleware(...(undefined as unknown as Parameters<typeof signatureMiddleware>)))
  .use(wimseMiddleware(...(undefined as unknown as Parameters<typeof wimseMiddleware>)))
  .get('/', (req, res) => {
    const keyid: string | undefined = req.signature?.parameters.keyid;
    // @ts-expect-error A route without the middleware has no signature.
    req.signature.label;
    res.json([keyid, req.signature?.key?.alg, req.signature?.wit?.claims.sub]);
  });

type Route = { params: Promise<{ tenant: string }> };
type Handler<Context> = (request: Request, context: Context) => Promise<Response>;

export const inNext: Handler<Route> = guard.wrap(mcp.fetch);
export const inDeno: Handler<{ remoteAddr: { hostname: string } }> = guard.wrap(mcp.fetch);
export const withParams: Handler<Route> = guard.wrap(async (_request: Request, { params }: Route) =>
  Response.json((await params).tenant),
);
export const inferred = guard.wrap((_request, { authInfo }) => Response.json(authInfo.clientId));
