// Word processors and chat programs curl the quotes in what is pasted from them. No parser or shell takes those for quotes.

export const CURLY_QUOTE = /[“”„‘’‚«»]/;

export const RETYPE_QUOTES =
  'curly quotes (“ ” or ‘ ’) count as part of the text, so type straight ones (" or \') instead';

/** Whether a word's author evidently meant its curly quotes to enclose it. An apostrophe or a quotation inside is text. */
export function isInCurlyQuotes(word: string): boolean {
  return CURLY_QUOTE.test(word.charAt(0)) || /^[^“„]*”$/.test(word);
}
