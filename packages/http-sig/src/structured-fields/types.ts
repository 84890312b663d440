// The data model of RFC 9651 §3.

/**
 * A `number` is an Integer and a `string` a String. The types that JavaScript would confuse with
 * those are tagged, because `1.0` and `1`, or `a` and `"a"`, give different signature bases.
 */
export type BareItem =
  | number
  | string
  | boolean
  | Uint8Array
  | { readonly type: 'decimal' | 'date'; readonly value: number }
  | { readonly type: 'token' | 'display-string'; readonly value: string };

export type Parameters = ReadonlyMap<string, BareItem>;

export interface Item {
  readonly value: BareItem;
  readonly parameters: Parameters;
}

export interface InnerList {
  readonly items: readonly Item[];
  readonly parameters: Parameters;
}

export type Member = Item | InnerList;
export type List = readonly Member[];
export type Dictionary = ReadonlyMap<string, Member>;

export type FieldType = 'item' | 'list' | 'dictionary';

export const NO_PARAMETERS: Parameters = new Map();
