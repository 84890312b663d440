// Structured fields and signature bases. Every expected value is spelled out here, not computed.
import type { Message } from '@actect/http-sig';
import type { Recipe } from '../types.js';
import {
  accepted,
  baseOf,
  type Code,
  CREATED,
  GET,
  type Line,
  POST,
  refused,
  withLines,
} from './http-sig-parts.js';

function field(
  name: string,
  section: string,
  why: string,
  type: string,
  value: string,
  output?: string,
): Recipe {
  const expect = output === undefined ? refused('SIG_FIELD_MALFORMED') : accepted(output);
  const input = () => ({ type, value });
  return {
    id: `structured/${name}`,
    operation: 'reserialize',
    spec: `RFC 9651 §${section}`,
    why,
    input,
    expect,
  };
}

function baseCase(id: string, section: string, why: string, message: Message, input: string, more?: object) {
  const lines: Line[] = [
    ['Signature-Input', `sig1=${input}`],
    ['Signature', 'sig1=::'],
  ];
  const whole = () => ({ message: withLines(message, ...lines), ...more });
  return { id, operation: 'signatureBase', spec: `RFC 9421 §${section}`, why, input: whole };
}

function gives(
  id: string,
  section: string,
  why: string,
  message: Message,
  values: Record<string, string>,
  more?: object,
): Recipe {
  const { input, base } = baseOf(Object.entries(values));
  return { ...baseCase(id, section, why, message, input, more), expect: accepted(base) };
}

function fails(
  id: string,
  section: string,
  why: string,
  message: Message,
  covered: string,
  code: Code,
  more?: object,
): Recipe {
  return { ...baseCase(id, section, why, message, `(${covered})`, more), expect: refused(code) };
}

function parameters(name: string, why: string, written: string, strict = written): Recipe {
  const recipe = baseCase(`parameters/${name}`, '2.3', why, GET, written);
  return { ...recipe, expect: accepted(`"@signature-params": ${strict}`) };
}

const at = (url: string, target?: string, method = 'GET') => ({ ...GET, method, url, target });
const having = (...values: string[]) => withLines(GET, ...values.map((value): Line => ['X-Note', value]));
const typed = (type: string) => ({ structuredFields: { 'x-note': type } });
const trailing = {
  ...having('early'),
  trailers: [
    ['X-Note', 'late'],
    ['X-Sum', 'a=1,b=2'],
  ] as Line[],
};
const answering = { request: withLines(POST, ['X-Note', 'k=(1  2)']) };

// biome-ignore format: one case a line reads as a table
export const baseRecipes: Recipe[] = [
  field('decimal-stays-decimal', '4.1.5', '1.0 is not the Integer 1.', 'list', '1.0,1,  2.500', '1.0, 1, 2.5'),
  field('token-stays-token', '4.1.7', 'A Token is not a String.', 'dictionary', 'a=b,c="b"', 'a=b, c="b"'),
  field('separators-in-string', '4.2.5', 'They end nothing inside quotes.', 'list', '("a, b;c)" "\\"\\\\")', '("a, b;c)" "\\"\\\\")'),
  field('true-is-bare', '4.1.2', 'True is written as the key alone.', 'dictionary', 'a=?1;b=?1;c=?0', 'a;b;c=?0'),
  field('repeated-key', '4.2.2', 'The later value takes the earlier place.', 'dictionary', 'a=1, b=2, a=3', 'a=3, b=2'),
  field('date-and-display-string', '4.2.9', 'The two types that RFC 8941 lacks.', 'list', '@-5, %"%c3%a5 %25"', '@-5, %"%c3%a5 %25"'),
  field('date-with-parameters', '4.2.9', 'Parameters may follow any Item.', 'item', '@5;a=1', '@5;a=1'),
  field('display-string-not-ascii', '4.2.10', 'Other characters must be escaped.', 'item', '%"\u0100"'),
  field('negative-zero', '4.1.4', 'Zero has no sign.', 'list', '-0, -0.0', '0, 0.0'),
  field('sixteen-digits', '4.2.4', 'An Integer has at most 15.', 'item', '1234567890123456'),
  field('base64url', '4.2.7', 'Bytes are in the standard alphabet.', 'item', ':-_-_:'),
  field('upper-case-key', '4.2.3.3', 'Keys are in lower case.', 'dictionary', 'Sig=1'),
  field('trailing-comma', '4.2.1', 'A member must follow.', 'list', 'a,'),

  gives('fields/trimmed-and-joined', '2.1', 'Only the ends of each line are trimmed.', having(' \tOne  two ', '', 'three'), { 'x-note': 'One  two, , three' }),
  gives('fields/folded', '2.1', 'An obsolete fold becomes one space.', having('one \r\n\t two'), { 'x-note': 'one two' }),
  gives('fields/empty', '2.1', 'The line keeps its space.', having(''), { 'x-note': '' }),
  fails('fields/absent', '2.5', 'An absent field is not an empty one.', GET, '"content-digest"', 'SIG_COMPONENT_ABSENT'),
  fails('fields/newline', '2.5', 'The value could pose as a second line.', having('a\n"@method": PUT'), '"x-note"', 'SIG_COMPONENT_VALUE'),
  fails('fields/not-ascii', '2.5', 'A no-break space is neither trimmed nor ASCII.', having('a\u00a0'), '"x-note"', 'SIG_COMPONENT_VALUE'),
  gives('fields/sf-dictionary', '2.1.1', 'Strict form, across lines.', having('a=1.0,b=?1', 'c=( x  "y" )'), { 'x-note;sf': 'a=1.0, b, c=(x "y")' }, typed('dictionary')),
  gives('fields/sf-list', '2.1.1', 'As a List, a repeated member stays.', having('a,a'), { 'x-note;sf': 'a, a' }, typed('list')),
  gives('fields/sf-item', '2.1.1', 'Strict form.', having('007; q=0.50'), { 'x-note;sf': '7;q=0.5' }, typed('item')),
  fails('fields/sf-unknown-type', '2.1.1', 'The type cannot be guessed.', having('a,a'), '"x-note";sf', 'SIG_FIELD_TYPE'),
  fails('fields/sf-malformed', '2.1.1', 'Two members are no Item.', having('1, 2'), '"x-note";sf', 'SIG_FIELD_MALFORMED', typed('item')),
  gives('fields/key', '2.1.2', 'The member with its parameters and without its key.', having('a, b="x";p,c=(1  2)'), { 'x-note;key="a"': '?1', 'x-note;key="b"': '"x";p', 'x-note;key="c";sf': '(1 2)' }),
  fails('fields/key-absent', '2.1.2', 'There is no such member.', having('a=1'), '"x-note";key="b"', 'SIG_COMPONENT_ABSENT'),
  fails('fields/key-of-list', '2.1.2', 'The field is known to be a List.', having('a'), '"x-note";key="a"', 'SIG_FIELD_TYPE', typed('list')),
  gives('fields/bs', '2.1.3', 'Each line is trimmed and wrapped alone, byte for byte.', having(' a, b ', '\u00ff\u00fe', ''), { 'x-note;bs': ':YSwgYg==:, ://4=:, ::' }),
  fails('fields/bs-with-sf', '2.1', 'They contradict each other.', having('a'), '"x-note";bs;sf', 'SIG_COMPONENT_PARAMETER'),
  fails('fields/bs-with-key', '2.1', 'They contradict each other.', having('a'), '"x-note";key="a";bs', 'SIG_COMPONENT_PARAMETER'),
  gives('fields/tr', '2.1.4', 'A header and a trailer of one name stay apart.', trailing, { 'x-note': 'early', 'x-note;tr': 'late', 'x-sum;tr;key="b"': '2' }),
  fails('fields/tr-only-a-header', '2.1.4', 'A header is no trailer.', having('early'), '"x-note";tr', 'SIG_COMPONENT_ABSENT'),
  fails('fields/only-a-trailer', '2.1.4', 'A trailer is no header.', trailing, '"x-sum"', 'SIG_COMPONENT_ABSENT'),

  gives('derived/all', '2.2', 'The plain case.', GET, { '@method': 'GET', '@target-uri': 'https://shop.test/orders?page=2', '@authority': 'shop.test', '@scheme': 'https', '@request-target': '/orders?page=2', '@path': '/orders', '@query': '?page=2' }),
  gives('derived/method-case', '2.2.1', 'Methods are case-sensitive.', at(GET.url, undefined, 'patch'), { '@method': 'patch' }),
  gives('derived/fragment', '2.2.2', 'A fragment is never sent.', at('https://shop.test/a?b#c'), { '@target-uri': 'https://shop.test/a?b', '@query': '?b' }),
  gives('derived/default-port', '2.2.3', "Lower case, less the scheme's own port.", at('HTTPS://Shop.Test:443/'), { '@authority': 'shop.test', '@scheme': 'https' }),
  gives('derived/port-80-under-https', '2.2.3', 'It is not the default there.', at('https://shop.test:80/'), { '@authority': 'shop.test:80' }),
  gives('derived/port-443-under-http', '2.2.3', 'It is not the default there.', at('http://shop.test:443/'), { '@authority': 'shop.test:443' }),
  gives('derived/ipv6', '2.2.3', 'The last group is not a port.', at('http://[2001:DB8::80]:80/'), { '@authority': '[2001:db8::80]' }),
  gives('derived/connect', '2.2.5', 'The authority form.', at('https://db.test', 'DB.test:443', 'CONNECT'), { '@request-target': 'DB.test:443', '@authority': 'db.test' }),
  gives('derived/asterisk', '2.2.5', 'The asterisk form.', at('https://shop.test', '*', 'OPTIONS'), { '@request-target': '*' }),
  gives('derived/absolute-form', '7.4.3', "The configured origin counts, not the sender's.", at('https://shop.test', 'https://other.test/a?b'), { '@request-target': 'https://other.test/a?b', '@authority': 'shop.test', '@path': '/a' }),
  fails('derived/target-of-no-form', '2.2.5', 'Joined to the origin, it would name another host.', at('https://shop.test', '@other.test/'), '"@target-uri"', 'SIG_URL'),
  gives('derived/raw-path-and-query', '2.2.6', 'Nothing is decoded, escaped or resolved.', at("https://shop.test/a/%2e%2e/b%2Fc?z='%7e'&a"), { '@path': '/a/%2e%2e/b%2Fc', '@query': "?z='%7e'&a" }),
  gives('derived/empty-path', '2.2.6', 'An empty path is a slash, and no query a question mark.', at('https://shop.test'), { '@path': '/', '@query': '?', '@request-target': '/' }),
  gives('derived/query-param', '2.2.8', 'Decoded as a form, then encoded again.', at("https://shop.test/?a=x+y%7e&b=!'()*-._&c&d%20e=%c3%a5"), { '@query-param;name="a"': 'x%20y%7E', '@query-param;name="b"': '%21%27%28%29*-._', '@query-param;name="c"': '', '@query-param;name="d%20e"': '%C3%A5' }),
  fails('derived/query-param-absent', '2.2.8', 'A form field in the body does not count.', { ...GET, body: 'id=1' }, '"@query-param";name="id"', 'SIG_COMPONENT_ABSENT'),
  fails('derived/query-param-twice', '2.2.8', 'Two spellings of one name.', at('https://shop.test/?a=1&%61=2'), '"@query-param";name="a"', 'SIG_COMPONENT_AMBIGUOUS'),
  fails('derived/query-param-unnamed', '2.2.8', 'The name is required.', GET, '"@query-param"', 'SIG_COMPONENT_PARAMETER'),
  gives('derived/response', '2.4', 'Each side has its own fields.', withLines(CREATED, ['X-Note', 'mine']), { '@status': '201', '@method;req': 'POST', 'x-note': 'mine', 'x-note;req;key="k"': '(1 2)' }, answering),
  fails('derived/status-of-request', '2.2.9', 'Only a response has one.', GET, '"@status"', 'SIG_COMPONENT_CONTEXT'),
  fails('derived/method-of-response', '2.4', 'It needs req.', CREATED, '"@method"', 'SIG_COMPONENT_CONTEXT', answering),
  fails('derived/req-on-request', '2.4', 'A request answers nothing.', GET, '"@method";req', 'SIG_COMPONENT_CONTEXT'),
  fails('derived/req-without-request', '2.4', 'The request is not at hand.', CREATED, '"@method";req', 'SIG_COMPONENT_CONTEXT'),

  fails('identifiers/repeated', '2.5', 'No identifier may occur twice.', GET, '"@method" "@path" "@method"', 'SIG_COMPONENT_REPEATED'),
  fails('identifiers/repeated-in-another-order', '2', 'The order of parameters does not tell them apart.', having('a=1'), '"x-note";sf;key="a" "x-note";key="a";sf', 'SIG_COMPONENT_REPEATED'),
  fails('identifiers/upper-case', '2.1', 'Field names are in lower case.', having('a'), '"X-Note"', 'SIG_COMPONENT_NAME'),
  fails('identifiers/token', '2', 'A name is a String.', having('a'), 'x-note', 'SIG_COMPONENT_NAME'),
  fails('identifiers/derived-name-as-field', '7.5.1', 'It is never looked for among the fields.', withLines(GET, ['@user', 'a']), '"@user"', 'SIG_COMPONENT_NAME'),
  fails('identifiers/signature-params', '2.3', 'It cannot be listed.', GET, '"@signature-params"', 'SIG_COMPONENT_NAME'),
  fails('identifiers/unknown-parameter', '2.5', 'Its meaning is unknown.', having('a'), '"x-note";lower', 'SIG_COMPONENT_PARAMETER'),
  fails('identifiers/field-parameter-on-derived', '2.5', 'It does not apply.', GET, '"@path";bs', 'SIG_COMPONENT_PARAMETER'),
  fails('identifiers/false-flag', '2.1', 'A flag is either true or absent.', having('a'), '"x-note";tr=?0', 'SIG_COMPONENT_PARAMETER'),

  parameters('received-order', "The signer's order is signed.", '();tag="t";keyid="k";created=1'),
  parameters('extensions', 'Unknown parameters stay, with their types.', '();z=1.0;a=tok;m="tok";b=:AQ==:;f=?0;d=@5'),
  parameters('strict-form', 'The text is serialised, not copied.', '(  ); created=01; flag=?1', '();created=1;flag'),
];
