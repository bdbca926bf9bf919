// Mark a query's terms in a passage, in the list of results and on the passage's page.

import { createElement } from "../page/dom";
import { toTerm, WORD } from "./terms";

/** The query parameter that carries the terms to the passage's page. */
export const TERMS_PARAMETER = "find";

export function markTerms(text: string, terms: string[]): (Node | string)[] {
  const parts = text.split(new RegExp(`(${WORD.source})`, "u"));
  return parts.map((part) =>
    terms.includes(toTerm(part)) ? createElement("mark", {}, part) : part,
  );
}

function markPassage(passage: Element, terms: string[]): void {
  passage.classList.add("found-passage");
  const walker = document.createTreeWalker(passage, NodeFilter.SHOW_TEXT);
  const textNodes: Text[] = [];
  while (walker.nextNode()) textNodes.push(walker.currentNode as Text);
  for (const node of textNodes) {
    if (node.parentElement?.closest(".math")) continue;
    node.replaceWith(...markTerms(node.data, terms));
  }
  passage.normalize();
}

/** If a search result led to this page, show its passage. */
export async function showSearchTarget(): Promise<void> {
  const terms = new URLSearchParams(location.search).get(TERMS_PARAMETER)?.split(" ");
  const passage = document.getElementById(location.hash.slice(1));
  if (!terms || !passage) return;
  history.replaceState(null, "", location.pathname + location.hash);
  markPassage(passage.closest("tr") ?? passage, terms);
  passage.closest("details")?.setAttribute("open", "");
  // Figures, editors and formulas all move the text as they appear.
  await new Promise((resolve) => addEventListener("load", resolve));
  await (window as { MathJax?: { startup?: { promise: unknown } } }).MathJax?.startup
    ?.promise;
  passage.scrollIntoView({ behavior: "instant" });
}
