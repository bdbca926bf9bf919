// The script of every page.

import { showSearchTarget } from "../search/highlight";

/** Print dark text, whatever the theme, and the content of hints and answers. */
function prepareForPrint(): void {
  const { dataset } = document.documentElement;
  const { theme } = dataset;
  const closedDetails = document.querySelectorAll("article details:not([open])");
  dataset.theme = "light";
  for (const details of closedDetails) details.setAttribute("open", "");
  const restorePage = () => {
    dataset.theme = theme;
    for (const details of closedDetails) details.removeAttribute("open");
  };
  addEventListener("afterprint", restorePage, { once: true });
}

/** On a phone the contents are a dialog, which a link within the page would leave open. */
function closeDialogOfLink({ target }: Event): void {
  const link = (target as Element).closest("dialog a[href^='#']");
  link?.closest("dialog")?.close();
}

/** The theme blurs these buttons on a click, so a dialog has no focus to give back. */
function keepFocusOnHeaderButtons(): void {
  const selector = ".sidebar-toggle, .search-button, .theme-switch-button";
  for (const button of document.querySelectorAll<HTMLElement>(selector)) {
    button.blur = () => {};
  }
}

void showSearchTarget();
keepFocusOnHeaderButtons();
addEventListener("beforeprint", prepareForPrint);
addEventListener("click", closeDialogOfLink);
