// Keep a reader's edits in localStorage. CONTRIBUTING.md describes the format.

import type { CellData } from "./lab";

const VERSION = 2;

export interface Edit {
  version: number;
  cell: string;
  original: string;
  source: string;
}

// FNV-1a. It only keeps editions apart in a key; `original` is what is compared.
function hashText(text: string): string {
  let value = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) {
    value = Math.imul(value ^ text.charCodeAt(index), 0x01000193);
  }
  return (value >>> 0).toString(16);
}

function parseEdit(cell: string, stored: string): Edit {
  try {
    const edit = JSON.parse(stored);
    const known = [1, VERSION].includes(edit.version);
    if (known && typeof edit.source === "string") return edit;
  } catch {}
  // Whatever this is, it may be someone's work: offer it whole.
  return { version: 0, cell, original: "", source: stored };
}

export class Edits {
  private prefix: string;
  /** Format 1 names no book, so every book on a host reads it, and none changes it. */
  private sharedPrefix: string;
  private dismissedPrefix: string;
  /** Cells whose latest text the browser refused to store. */
  readonly unsaved = new Set<string>();

  constructor(lab: string) {
    const book = encodeURIComponent(new URL("..", location.href).pathname);
    this.prefix = `fmrilabs@${book}/${lab}/`;
    this.sharedPrefix = `fmrilabs/${lab}/`;
    this.dismissedPrefix = `fmrilabs-dismissed@${book}/`;
  }

  /** A key for each cell and edition, so that no tab or edition overwrites another. */
  getKeys(cell: CellData): [own: string, shared: string] {
    const suffix = `${cell.id}/${hashText(cell.source)}`;
    return [this.prefix + suffix, this.sharedPrefix + suffix];
  }

  readAll(): Map<string, Edit> {
    try {
      const stored = Object.entries<string>(localStorage);
      const visibleEntries = stored.filter(([key, text]) =>
        key.startsWith(this.sharedPrefix)
          ? localStorage.getItem(this.dismissedPrefix + key) !== hashText(text)
          : key.startsWith(this.prefix),
      );
      return new Map(
        visibleEntries.map(([key, text]) => [
          key,
          parseEdit(`${key.split("/")[2]}`, text),
        ]),
      );
    } catch {
      return new Map();
    }
  }

  saveEdit(cell: CellData, source: string): void {
    const edit: Edit = {
      version: VERSION,
      cell: cell.id,
      original: cell.source,
      source,
    };
    const [own, shared] = this.getKeys(cell);
    this.unsaved.delete(cell.id);
    try {
      const showedShared = localStorage.getItem(own) === null;
      if (source === cell.source) this.discardEdit(own);
      else localStorage.setItem(own, JSON.stringify(edit));
      if (showedShared) this.discardEdit(shared);
    } catch {
      if (source !== cell.source) this.unsaved.add(cell.id);
    }
  }

  /** This tab's own copy of a form, which outlasts a reload and no other tab changes. */
  getTabCopy(cell: CellData): string | undefined {
    try {
      return sessionStorage.getItem(this.getKeys(cell)[0]) ?? undefined;
    } catch {
      return undefined;
    }
  }

  setTabCopy(cell: CellData, source: string): void {
    try {
      sessionStorage.setItem(this.getKeys(cell)[0], source);
    } catch {
      // `save` reports a browser that refuses storage.
    }
  }

  discardEdit(key: string): void {
    const text = localStorage.getItem(key);
    if (key.startsWith(this.prefix)) localStorage.removeItem(key);
    else if (text) localStorage.setItem(this.dismissedPrefix + key, hashText(text));
  }
}
