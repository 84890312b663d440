import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isOver, nextState } from '../src/guard/call-state.js';

const events = fc.array(
  fc.constantFrom('cancellationSent', 'streamLost', 'streamResumed', 'serverDone', 'givenUp'),
);

test('whatever else happens to a call, its first ending decides, and nothing follows that', () => {
  fc.assert(
    fc.property(events, (history) => {
      const state = history.reduce((before, event) => nextState(before, event) ?? before, 'running');
      const ending = history.find((event) => event === 'serverDone' || event === 'givenUp');
      expect(isOver(state) ? state : undefined).toBe({ serverDone: 'closed', givenUp: 'abandoned' }[ending]);
    }),
  );
});
