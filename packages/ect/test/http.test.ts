import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import {
  EXECUTION_CONTEXT_FIELD,
  formatExecutionContext,
  parseExecutionContext,
  verifyEcts,
} from '../src/index.js';
import { coded, keys, mint, verifier } from './helpers.js';

test('tokens cross a real connection, on one line or on several', async () => {
  const server = createServer(async (request, response) => {
    const tokens = parseExecutionContext(request.headersDistinct['execution-context']);
    const ects = await verifyEcts(tokens, keys, verifier());
    response.setHeader(EXECUTION_CONTEXT_FIELD, formatExecutionContext(ects.map(({ token }) => token))).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');

  const parent = await mint();
  const tokens = [(await mint({ pred: [parent.claims.jti] })).token, parent.token];
  for (const field of [tokens, formatExecutionContext(tokens)]) {
    const url = `http://127.0.0.1:${server.address().port}`;
    const [response] = await once(
      get(url, { agent: false, headers: { [EXECUTION_CONTEXT_FIELD]: field } }),
      'response',
    );
    expect(parseExecutionContext(response.resume().headers['execution-context'])).toEqual(tokens);
  }
});

test.each([null, undefined, ''])('%o holds no tokens, which does not verify', async (value) => {
  const tokens = parseExecutionContext(value);
  expect(tokens).toEqual([]);
  await expect(verifyEcts(tokens, keys, verifier())).rejects.toMatchObject(coded('ECT_FIELD_MISSING'));
});

test.each([
  ['ECT_FIELD_MISSING', []],
  ['ECT_FIELD_MALFORMED', ['a.b.c\r\nSet-Cookie: a=b']],
  ['ECT_FIELD_MALFORMED', ['a.b.c,d.e.f']],
  ['ECT_TOO_LARGE', ['a'.repeat(8193)]],
  ['ECT_FIELD_TOO_LARGE', ['a'.repeat(8192), 'b'.repeat(8192)]],
])('a sender is stopped with %s', (code, tokens) => {
  expect(() => formatExecutionContext(tokens)).toThrow(expect.objectContaining(coded(code)));
});

test('both limits can be raised', () => {
  const tokens = ['a'.repeat(20_000)];
  const limits = { maxTokenBytes: 20_000, maxFieldBytes: 20_000 };
  expect(parseExecutionContext(formatExecutionContext(tokens, limits), limits)).toEqual(tokens);
});
