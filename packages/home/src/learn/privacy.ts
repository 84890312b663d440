// What a draft may copy from a call. A policy is shared, and a mandate enters the ledger for good, so in doubt it copies nothing.

/** What may be told of the values under a name: the values themselves, only their form, or only a rounded length. */
export type Openness = 'values' | 'form' | 'length';

const wordsIn = (list: string) => new Set(list.split(/\s+/));

const SECRET_NAMES =
  wordsIn(`secret password passwd pwd pass passphrase passcode pin otp totp token key apikey auth
  authorization bearer credential cookie signature jwt seed mnemonic cvv cvc ssn env header`);
const PROSE_NAMES =
  wordsIn(`text content body message msg query q search term keyword prompt question answer comment
  note description summary subject title thought input value data sql script`);
const PERSONAL_NAMES =
  wordsIn(`name firstname lastname surname username nickname user login handle account author owner
  assignee reviewer member person people customer patient employee contact recipient sender to from cc bcc email mail
  phone mobile address street city town zip postcode location birth birthday dob age gender sex religion ethnicity
  nationality diagnosis condition medication card iban passport`);

/** A field is as closed as the object that holds it. */
export function opennessOf(name: string, outer: Openness): Openness {
  const words = name
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
    .toLowerCase()
    .split(/[^a-z]+/);
  const isAmong = (names: Set<string>) =>
    words.some(
      (word) => names.has(word) || names.has(word.replace(/s$/, '')) || names.has(word.replace(/es$/, '')),
    );
  // The plural counts a model's words, as in `max_tokens`.
  const isSecret = isAmong(SECRET_NAMES) && !/^max_?\w*tokens$/i.test(name);
  if (outer === 'length' || isSecret) return 'length';
  return outer === 'form' || isAmong(PERSONAL_NAMES) || isAmong(PROSE_NAMES) ? 'form' : 'values';
}

const PRIVATE_LOOKS = [
  // A mail address, an assignment, or text that is encoded.
  /.@|[=%]/,
  // A number of a telephone, a card or an account.
  /(?:\d[ .-]?){5}/,
  // Letters and digits in turns, or capitals in turns with small letters, as in a random key.
  /\d[a-z]+\d+[a-z]+\d/i,
  /(?:[A-Z]+[a-z\d]{1,2}){4}/,
  /[a-z\d]{25}|(?=[a-z]*\d)[a-z\d]{16}/i,
  // The prefixes of well-known keys.
  /^(?:[spr]k|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[_-]|^(?:AKIA|ASIA|AIza|eyJ)/,
];

const MAX_NAME_LENGTH = 64;

/** Whether a name, such as that of a folder, an argument or a host's label, looks like one that a person chose. */
export function isHarmlessName(name: string): boolean {
  return (
    name.length <= MAX_NAME_LENGTH &&
    !/[\p{C}\p{Zl}\p{Zp}\p{Pi}\p{Pf}]/u.test(name) &&
    name.split(/\s+/).length <= 2 &&
    !PRIVATE_LOOKS.some((look) => look.test(name))
  );
}

/** A word as a program's enumerations have them: `open`, `read-only`, `inProgress`, `GET` or `utf8`, but not `Alice`. */
export function isKeyword(text: string): boolean {
  return (
    text.length <= 24 &&
    /^(?:[a-z]+(?:[A-Z_-][a-z]+){0,2}|[A-Z]{1,12}(?:_[A-Z]+){0,2})(?:-?\d{1,3})?$/.test(text) &&
    isHarmlessName(text)
  );
}
