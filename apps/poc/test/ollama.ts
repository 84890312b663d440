import { text } from 'node:stream/consumers';
import { listen } from './processes.js';

/** Ollama's /api/show and /api/chat. `reply` gets the chat request, and gives the message or an HTTP status. */
export async function ollamaStandIn(reply) {
  const requests = [];
  const models = { 'qwen3:8b': ['completion', 'tools'], 'chat-only': ['completion'] };
  const server = await listen(async (request, response) => {
    const raw = await text(request);
    const send = (status, value) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(value)}\n`);
    const body = request.url.startsWith('/api/') && JSON.parse(raw);
    requests.push({ path: request.url, body });
    if (!models[body.model]) return send(404, { error: 'not found' });
    if (request.url === '/api/show') return send(200, { capabilities: models[body.model] });
    const answer = await reply(body);
    if (answer === 500) return send(500, { error: 'out of memory' });
    const { done_reason = 'stop', ...message } = answer;
    send(200, {
      model: body.model,
      message: { role: 'assistant', content: '', ...message },
      done: true,
      done_reason,
    });
  });
  return {
    requests,
    url: server.url,
    args: (model = 'qwen3:8b') => ['--model', `ollama:${model}`, '--ollama-url', server.url],
  };
}

/** A reply that calls tools. Each call is a name and its arguments. */
export const calling = (...calls) => ({
  tool_calls: calls.map(([name, args]) => ({ function: { name, arguments: args } })),
});
