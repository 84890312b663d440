import { hash } from 'node:crypto';
import type { Recipe } from '../types.js';
import { archiveRecipes } from './jep-ledger-archive.js';
import { topic } from './jep-ledger-parts.js';
import { tlogRecipes } from './jep-ledger-tlog.js';
import { witnessRecipes } from './jep-ledger-witness.js';

const encodeCase = topic('encode', 'encode', 'jep-mcp-wrapper 0.1.1, events.py');

/** No string in these cases holds a comma or a colon, so the stored form is a plain substitution. */
function encoded(id: string, why: string, json: string, hashForm: string): Recipe {
  const output = {
    hashForm,
    lineForm: hashForm.replace(/[,:]/g, '$& '),
    sha256: hash('sha256', hashForm, 'hex'),
  };
  return encodeCase(id, why, output, { json });
}

// biome-ignore format: one case a line reads as a table
export const recipes: Recipe[] = [
  encoded('nested', 'Keys are sorted at every depth; arrays keep their order.', '{"b": [2, 1, {"d": null, "c": true}], "a": {}, "e": []}', '{"a":{},"b":[2,1,{"c":true,"d":null}],"e":[]}'),
  encoded('numeric-keys', 'Keys sort as text, and none is special.', '{"2": 0, "10": 0, "__proto__": 0, "": 0}', '{"":0,"10":0,"2":0,"__proto__":0}'),
  encoded('code-point-order', 'U+FF5E comes before U+1F600, unlike in RFC 8785.', '{"\\ud83d\\ude00": 0, "\\uff5e": 0}', '{"\uff5e":0,"\u{1f600}":0}'),
  encoded('escapes', 'Only quotes, backslashes and controls below U+0020 are escaped.', '["\\"\\\\\\/\\b\\t\\n\\f\\r\\u001F\\u007f\\u00e9\\u2028"]', '["\\"\\\\/\\b\\t\\n\\f\\r\\u001f\u007f\u00e9\u2028"]'),
  encoded('whole-floats', 'A float keeps its point, and only a float has a negative zero.', '[1, 1.0, 1E0, 1e15, -0, -0.0]', '[1,1.0,1.0,1000000000000000.0,0,-0.0]'),
  encoded('exponents', 'Exponents are used below 1e-4 and from 1e16, with two digits at least.', '[0.0001, 0.000025, 1e-7, 1e16, 1.5e300]', '[0.0001,2.5e-05,1e-07,1e+16,1.5e+300]'),
  encoded('big-integers', 'Integers are exact.', '[9007199254740993, -1000000000000000000000]', '[9007199254740993,-1000000000000000000000]'),
  encoded('non-finite', 'Python writes and reads these words, though they are not JSON.', '[NaN, Infinity, -Infinity, 1e999]', '[NaN,Infinity,-Infinity,Infinity]'),
  encodeCase('lone-surrogate', 'It has no UTF-8 form to hash.', 'LEDGER_NOT_ENCODABLE', { json: '["\\ud800"]' }),
  encodeCase('raw-control-character', 'A tab in a string must be escaped.', 'LEDGER_INVALID_RECORD', { json: '["\t"]' }),
  ...archiveRecipes,
  ...tlogRecipes,
  ...witnessRecipes,
];
