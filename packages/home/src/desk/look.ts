import type { JsonObject, JsonValue } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { type Projection, readRestrictions } from '@actect/guard/internal';
import type { Home } from '../home.js';
import type { Viewer } from './desk.js';

/** The marks and the pause. `viewer` is absent at the home's own desk. */
export async function look(
  _home: Home,
  state: Projection,
  _query: JsonObject,
  viewer?: Viewer,
): Promise<JsonValue> {
  if (viewer && !viewer.isOperator) return { marks: [] };
  const { marks, pause = null } = await readRestrictions(state, Math.floor(systemClock()));
  return { marks, pause };
}
