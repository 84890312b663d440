// The profile's errors as RFC 9457 problem details: a fixed set from -08 on.
import { type Problem, problem } from '../problem.js';

const PROBLEMS = {
  'signature-invalid': { status: 400, title: 'The WIMSE signature or token is not valid' },
  'signed-response-unsupported': { status: 501, title: 'This server does not sign responses' },
  'signed-response-unavailable': { status: 400, title: 'This response cannot be signed' },
} as const;

export type WimseProblemType = keyof typeof PROBLEMS;

/** It takes no error, because the response must not reveal which check failed. */
export function wimseProblem(type: WimseProblemType = 'signature-invalid'): Problem {
  const { status, title } = PROBLEMS[type];
  return problem(status, title, `https://iana.org/assignments/http-problem-types#wimse-${type}`);
}
