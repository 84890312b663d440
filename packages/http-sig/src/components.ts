// Component identifiers, RFC 9421 §2.
import { quote } from '@actect/core/internal';
import { REQUEST_COMPONENTS } from './derived.js';
import { HttpSigError } from './errors.js';
import { parseItem } from './structured-fields/parse.js';
import { serializeParameters } from './structured-fields/serialize.js';
import { type BareItem, type Item, NO_PARAMETERS, type Parameters } from './structured-fields/types.js';

export interface Component {
  readonly name: string;
  readonly parameters: Parameters;
  /** As it stands in the signature base: `"@method";req`. */
  readonly identifier: string;
  /** As callers write it, `@method;req`, with the parameters sorted so that equal ones compare equal. */
  readonly id: string;
}

const FIELD_NAME = /^[a-z0-9!#$%&'*+.^_`|~-]+$/;

/** Reads what a caller wrote. The name may be quoted, as on the wire, and in any case. */
export function parseComponent(text: string): Component {
  const split = text.includes(';') ? text.indexOf(';') : text.length;
  const written = text.slice(0, split).toLowerCase();
  const value = written.startsWith('"') && written.endsWith('"') ? written.slice(1, -1) : written;
  const parameters = split < text.length ? parseItem(`""${text.slice(split)}`).parameters : NO_PARAMETERS;
  return toComponent({ value, parameters });
}

/** An ordered list of covered components. */
export interface Coverage {
  readonly components: readonly Component[];
  readonly ids: readonly string[];
  /** As an Inner List without parameters. */
  readonly serialized: string;
}

/** No component may occur twice (§2.5 step 2.1). */
export function toCoverage(components: readonly Component[]): Coverage {
  const ids = new Set<string>();
  for (const { id } of components) {
    if (ids.has(id)) throw new HttpSigError('SIG_COMPONENT_REPEATED', `${quote(id)} is covered twice`);
    ids.add(id);
  }
  const serialized = `(${components.map(({ identifier }) => identifier).join(' ')})`;
  return { components, ids: [...ids], serialized };
}

export function toComponent({ value: name, parameters }: Item): Component {
  if (typeof name !== 'string') {
    throw new HttpSigError('SIG_COMPONENT_NAME', 'a component name must be a quoted string (RFC 9421 §2)');
  }
  if (!FIELD_NAME.test(name) && !REQUEST_COMPONENTS.has(name) && name !== '@status') {
    throw new HttpSigError(
      'SIG_COMPONENT_NAME',
      `${quote(name)} is neither a field name in lower case nor a derived component (RFC 9421 §2.1, §2.2)`,
    );
  }
  checkParameters(name, parameters);
  const written = serializeParameters(parameters);
  const sorted = parameters.size > 1 ? serializeParameters(sortByKey(parameters)) : written;
  return { name, parameters, identifier: `"${name}"${written}`, id: name + sorted };
}

const sortByKey = (parameters: Parameters) => new Map([...parameters].sort(([a], [b]) => (a < b ? -1 : 1)));

function checkParameters(name: string, parameters: Parameters): void {
  if (name === '@query-param' && !parameters.has('name')) refuseParameter(name, 'needs a "name" parameter');
  if (parameters.size === 0) return;
  for (const [key, value] of parameters) {
    if (!applies(name, key, value)) refuseParameter(name, `cannot take the parameter ${quote(key)} as given`);
  }
  if (parameters.has('bs') && (parameters.has('sf') || parameters.has('key'))) {
    refuseParameter(name, 'cannot combine "bs" with "sf" or "key"');
  }
}

/** The registry of §6.5.2. */
function applies(name: string, key: string, value: BareItem): boolean {
  if (key === 'req') return value === true;
  if (key === 'name') return name === '@query-param' && typeof value === 'string';
  if (name.startsWith('@')) return false;
  if (key === 'key') return typeof value === 'string';
  return (key === 'sf' || key === 'bs' || key === 'tr') && value === true;
}

function refuseParameter(name: string, detail: string): never {
  throw new HttpSigError('SIG_COMPONENT_PARAMETER', `${quote(name)} ${detail} (RFC 9421 §2.5)`);
}
