// Have Python import a notebook's libraries while the reader reads it.

/** Our two additions to Pyodide, from boot.ts. */
export interface Python {
  /** Call a function of lab_page.py, with its arguments as JSON. */
  callPage(name: string, callArguments: string): Promise<string>;
  /** Fetch what this code is likely to import, leaving Python free meanwhile. */
  downloadImports(code: string): Promise<void>;
}

// Only ours: importing a reader's own module would run it unasked.
const IMPORT =
  /^(?:from|import) ((?:numpy|matplotlib|scipy|sklearn|pandas|fmrilabs)\b[\w.]*)/gm;

/** Every lab imports these through fmrilabs. */
export const FIGURE_LIBRARIES = ["numpy.random", "matplotlib.pyplot"];

export function canPreload(): boolean {
  const { connection } = navigator as { connection?: { saveData?: boolean } };
  const phone =
    /Mobi|Android/.test(navigator.userAgent) || matchMedia("(pointer: coarse)").matches;
  return !phone && !connection?.saveData;
}

export function findLibraries(code: string): string[] {
  const imported = Array.from(code.matchAll(IMPORT), ([, module = ""]) => module);
  if (!imported.length) return [];
  return [...new Set([...FIGURE_LIBRARIES, ...imported])];
}

/** One module at a time, so that a cell waits for one at most. */
export async function warmUp(
  python: Python,
  modules: string[],
  isIdle: () => boolean,
): Promise<void> {
  for (const module of modules) {
    if (isIdle()) await python.downloadImports(`import ${module}`);
    if (isIdle()) await python.callPage("warm_up", JSON.stringify([module]));
  }
}
