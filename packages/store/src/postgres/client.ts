import { EventEmitter } from 'node:events';
import type { Client } from 'pg';

/**
 * A client reads its certificate files as it is constructed, and the pool constructs clients in socket
 * callbacks, where a throw ends the process. This one fails to connect instead, which the pool expects.
 */
export function failingLate(client: typeof Client): typeof Client {
  return new Proxy(client, {
    construct(target, settings) {
      try {
        return Reflect.construct(target, settings);
      } catch (error) {
        const connect = (callback: (error: unknown) => void) => process.nextTick(callback, error);
        return Object.assign(new EventEmitter(), { connect });
      }
    },
  });
}
