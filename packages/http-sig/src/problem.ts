/** An RFC 9457 response to send: `new Response(problem.body, problem)`. */
export interface Problem {
  readonly status: number;
  readonly headers: [name: string, value: string][];
  readonly body: string;
}

export function problem(status: number, title: string, type = 'about:blank'): Problem {
  const body = JSON.stringify({ type, title, status });
  return { status, headers: [['content-type', 'application/problem+json']], body };
}

export const toResponse = ({ status, headers, body }: Problem) => new Response(body, { status, headers });
