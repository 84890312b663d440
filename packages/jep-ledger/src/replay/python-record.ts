// How jep-mcp-wrapper 0.1.1 reads a line. It converts containers where a strict reader would refuse them.
import { invalidMember, type JEPEvent, mistypedMember } from '../event.js';
import { encodeJEPJson } from '../json/encode.js';
import { parseJEPJson } from '../json/parse.js';
import { isPlainObject, JEPFloat, type JEPObject, type JEPValue } from '../json/value.js';
import { JEPEvent as Events, withAbsentMembers } from '../record.js';

/** Python checks no type in the lineage or the three links, so the result may hold any JSON there. */
export function readPythonRecord(line: string): JEPEvent {
  const record = withAbsentMembers(parseJEPJson(line, { compatible: true }));
  if (typeof record.sequence !== 'bigint' && !Number.isSafeInteger(record.sequence)) {
    throw invalidMember('sequence');
  }
  const event = {
    ...Events.hashPayload(record as unknown as JEPEvent),
    authority_scope: toDict(record.authority_scope),
    delegation_lineage: toTuple(record.delegation_lineage),
    event_hash: record.event_hash ?? null,
    metadata: toDict(record.metadata),
  };
  const lineage = event.delegation_lineage && [];
  const member = mistypedMember({ ...event, delegation_lineage: lineage, parent_event_id: null });
  if (member) throw invalidMember(member);
  return event as unknown as JEPEvent;
}

function toTuple(value: JEPValue | undefined): readonly JEPValue[] | undefined {
  if (typeof value === 'string' || Array.isArray(value)) return [...value];
  return isPlainObject(value) ? Object.keys(value) : undefined;
}

function toDict(value: JEPValue | undefined): JEPObject | undefined {
  if (isPlainObject(value)) return value;
  const pairs = toTuple(value)?.map(toTuple);
  if (!pairs?.every((pair) => pair?.length === 2 && typeof pair[0] === 'string')) return undefined;
  return Object.fromEntries(pairs as [string, JEPValue][]);
}

/** Text that is the same for two values exactly when Python's `==` holds, as for `1`, `1.0` and `true`. */
export function equalityKey(value: JEPValue): string {
  return encodeJEPJson(withIntegers(value)).hashForm;
}

function withIntegers(value: JEPValue): JEPValue {
  if (Array.isArray(value)) return value.map(withIntegers);
  if (isPlainObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, withIntegers(item ?? null)]),
    );
  }
  const isNumeric = typeof value === 'number' || typeof value === 'boolean' || value instanceof JEPFloat;
  return isNumeric && Number.isInteger(Number(value)) ? BigInt(Number(value)) : value;
}
