// Rank the book's sections for a query, and choose the passage to show for each.

import MiniSearch from "minisearch";
import { toTerms } from "./terms";

export interface Passage {
  anchor: string;
  text: string;
  /** False for code and for a table's row. */
  isProse: boolean;
}

/** From livebook/search.py. Only a glossary entry has several titles: synonyms. */
export interface Section {
  url: string;
  page: string;
  titles: string[];
  passages: Passage[];
}

export interface Result {
  section: Section;
  passage: Passage;
  terms: string[];
}

const FIELD_BOOSTS = { title: 3, page: 1, prose: 1, other: 0.3 };
/** The factor for a section that has the query's words side by side. */
const PHRASE_BOOST = 3;
/** The factor for a section whose title is the query. */
const TITLE_BOOST = 6;
const MIN_PASSAGE_LENGTH = 40;

const toPhrase = (text: string) => ` ${toTerms(text).join(" ")} `;

function joinPassages({ passages }: Section, isProse: boolean): string {
  return passages.flatMap((p) => (p.isProse === isProse ? p.text : [])).join(" ");
}

/** The query as a phrase, then once more for each synonym of a term in it. */
function expandSynonyms(query: string, sections: Section[]): string[] {
  const phrase = toPhrase(query);
  const variants = sections.flatMap(({ titles }) => {
    const synonyms = titles.map(toPhrase);
    const match = synonyms.find((synonym) => phrase.includes(synonym));
    return match ? synonyms.map((synonym) => phrase.replace(match, synonym)) : [];
  });
  return [...new Set([phrase, ...variants])];
}

function hasPhrase(text: string, phrases: string[]): boolean {
  const normalized = toPhrase(text);
  return phrases.some((phrase) => normalized.includes(phrase));
}

/** Prefer prose, then a whole phrase, then more of `terms`, then a full sentence. */
function choosePassage(section: Section, phrases: string[], terms: string[]): Passage {
  const scores = section.passages.map(({ text, isProse }) => {
    const passageTerms = toTerms(text);
    const matchCount = terms.filter((term) => passageTerms.includes(term)).length;
    if (!isProse) return matchCount ? 0.9 : 0;
    const phraseScore = hasPhrase(text, phrases) ? terms.length : 0;
    return matchCount + phraseScore + (text.length < MIN_PASSAGE_LENGTH ? 0.1 : 0.2);
  });
  return section.passages[scores.indexOf(Math.max(...scores))] as Passage;
}

function getBoost({ titles }: Section, passage: Passage, phrases: string[]): number {
  if (titles.some((title) => phrases.includes(toPhrase(title)))) return TITLE_BOOST;
  return hasPhrase(`${titles} ${passage.text}`, phrases) ? PHRASE_BOOST : 1;
}

export function searchSections(query: string, sections: Section[]): Result[] {
  const index = new MiniSearch({
    fields: Object.keys(FIELD_BOOSTS),
    tokenize: toTerms,
  });
  index.addAll(
    sections.map((section, id) => ({
      id,
      title: section.titles.join(" "),
      page: section.page,
      prose: joinPassages(section, true),
      other: joinPassages(section, false),
    })),
  );
  const phrases = expandSynonyms(query, sections);
  const findMatches = (isApproximate: boolean) =>
    index.search(
      {
        combineWith: "OR",
        queries: phrases.map((phrase) => ({ combineWith: "AND", queries: [phrase] })),
      },
      {
        tokenize: (phrase) => phrase.trim().split(" "),
        boost: FIELD_BOOSTS,
        prefix: isApproximate,
        fuzzy: isApproximate && 0.15,
      },
    );
  const exactMatches = findMatches(false);
  const matches = exactMatches.length ? exactMatches : findMatches(true);
  const results = matches.map(({ id, score, terms }) => {
    const section = sections[id] as Section;
    const passage = choosePassage(section, phrases, terms);
    return {
      section,
      passage,
      terms,
      score: score * getBoost(section, passage, phrases),
    };
  });
  return results.sort((first, second) => second.score - first.score);
}
