// Turn text into index terms, in the same way for the book, a query and a highlight.

import { stemmer } from "stemmer";

/** A word or a Python name. "R²" is one word, since "²" counts as a number. */
export const WORD = /[\p{L}\p{N}_]+/gu;
const STOP_WORDS = new Set(
  "a an and are do does how i in is it my of on or the to what why".split(" "),
);
const termCache = new Map<string, string>();

/** The stem of `word`, equal for its British and American spellings. */
export function toTerm(word: string): string {
  if (!termCache.has(word)) termCache.set(word, stemWord(word));
  return termCache.get(word) as string;
}

function stemWord(word: string): string {
  const spelling = word
    .normalize("NFKC")
    .toLowerCase()
    .replace(/([iy])s(e|es|ed|ing|ations?)$/, "$1z$2")
    .replace(/(\w{3})our/, "$1or")
    // The stemmer keeps this suffix, and would tell "leakage" from "leak".
    .replace(/(\w{4})ages?$/, "$1");
  return stemmer(spelling);
}

export function toTerms(text: string): string[] {
  const words = text.replace(/\br(\^2|[- ]squared)/gi, "r2").match(WORD) ?? [];
  return words.filter((word) => !STOP_WORDS.has(word.toLowerCase())).map(toTerm);
}
