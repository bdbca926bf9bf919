// Download the standalone notebook with the reader's edits in it.

import type { Cell } from "./cell";
import { createElement } from "./dom";

interface Notebook {
  cells: { id: string; source: string | string[]; [field: string]: unknown }[];
}

/** Fetched at the first edit, so that the download still works with no connection. */
let template: Promise<string> | undefined;

export function fetchNotebook(link: HTMLAnchorElement): Promise<string> {
  template ??= fetch(link.href)
    .then((response) => (response.ok ? response.text() : Promise.reject(response)))
    .catch(() => {
      template = undefined;
      return "";
    });
  return template;
}

export async function downloadWithEdits(
  link: HTMLAnchorElement,
  cells: Cell[],
): Promise<boolean> {
  const text = await fetchNotebook(link);
  if (!text) return false;
  const notebook: Notebook = JSON.parse(text);
  for (const { id, editor } of cells.filter((cell) => cell.isEdited)) {
    const { source } = editor;
    const cell = notebook.cells.find((cell) => cell.id === id);
    const blank = {
      cell_type: "code",
      metadata: {},
      outputs: [],
      execution_count: null,
    };
    // A cell is missing if a new edition came out while this page was open.
    if (cell) cell.source = source;
    else notebook.cells.push({ ...blank, id, source });
  }
  const file = new Blob([JSON.stringify(notebook, null, 1)]);
  const download = link.pathname.split("/").pop();
  createElement("a", { href: URL.createObjectURL(file), download }).click();
  return true;
}
