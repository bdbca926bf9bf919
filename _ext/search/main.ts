// The script of the search page.

import { createElement, getElement } from "../page/dom";
import { markTerms, TERMS_PARAMETER } from "./highlight";
import { type Result, searchSections } from "./ranking";
import { toTerm, WORD } from "./terms";

const MAX_RESULTS = 50;
const EXCERPT_WORD_COUNT = 45;
const WORDS_BEFORE_MATCH = 15;

function getExcerpt(text: string, terms: string[]): string {
  const words = text.split(" ");
  const matchIndex = words.findIndex((word) =>
    word.match(WORD)?.some((part) => terms.includes(toTerm(part))),
  );
  const isNearStart = matchIndex < EXCERPT_WORD_COUNT - WORDS_BEFORE_MATCH;
  const start = isNearStart ? 0 : matchIndex - WORDS_BEFORE_MATCH;
  const end = start + EXCERPT_WORD_COUNT;
  const excerpt = words.slice(start, end).join(" ");
  return `${start ? "… " : ""}${excerpt}${end < words.length ? " …" : ""}`;
}

function renderResult({ section, passage, terms }: Result): HTMLElement {
  const parameters = new URLSearchParams({ [TERMS_PARAMETER]: terms.join(" ") });
  const href = `${section.url}?${parameters}#${passage.anchor}`;
  const title = section.titles.join(", ");
  const excerpt = markTerms(getExcerpt(passage.text, terms), terms);
  return createElement(
    "li",
    {},
    createElement("a", { href }, ...markTerms(title, terms)),
    title === section.page ? "" : createElement("small", {}, ` ${section.page}`),
    createElement("p", { className: "context" }, ...excerpt),
  );
}

async function showResults(query: string): Promise<void> {
  const summary = getElement("search-summary");
  summary.textContent = "Searching…";
  const sections = await fetch("sections.json")
    .then((response) => response.json())
    .catch(() => undefined);
  if (!sections) {
    summary.textContent = "The search index could not be downloaded. Reload to retry.";
    return;
  }
  const results = searchSections(query, sections);
  const cutoff =
    results.length > MAX_RESULTS ? ` The first ${MAX_RESULTS} follow.` : "";
  summary.textContent = `Sections that match “${query}”: ${results.length}.${cutoff}`;
  getElement("search-results").append(
    ...results.slice(0, MAX_RESULTS).map(renderResult),
  );
}

const query = new URLSearchParams(location.search).get("q")?.trim() ?? "";
for (const field of document.querySelectorAll<HTMLInputElement>("input[name=q]")) {
  field.value = query;
}
if (query) void showResults(query);
else document.querySelector<HTMLElement>(".bd-search-container input")?.focus();
