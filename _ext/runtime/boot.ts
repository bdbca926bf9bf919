// What JupyterLite's kernel loads in place of pyodide.mjs, on a lab page and in the app.

import type { PyodideInterface } from "pyodide";
import { type Pack, Packs } from "./packs";
import { startPython } from "./python";

const worker = self as unknown as {
  PACKS: Pack[];
  // The trigger pattern of each stage of import_trace.py, in order.
  STAGES: Record<string, string>;
  postMessage(message: unknown): void;
};

// Where Pyodide may look for what the packs already hold.
const EMPTY_URL = "data:,";
const [FIRST_STAGE = "", SECOND_STAGE = ""] = Object.keys(worker.STAGES);

// Only a heuristic: a file that it misses is fetched when Python opens it.
const findRequiredStages = (code: string) =>
  Object.entries(worker.STAGES).flatMap(([stage, trigger]) =>
    new RegExp(trigger).test(code) ? stage : [],
  );

// WebAssembly GC crashes Safari on iPadOS 18 (pyodide/pyodide#5670). Pyodide avoids it
// if the platform is an iPad, but an iPad says MacIntel, and a worker cannot tell it
// from a Mac. Every browser on an iPad is WebKit, and none says "Chrome".
if (/AppleWebKit(?!.*Chrome)/.test(navigator.userAgent)) {
  Object.defineProperty(navigator, "platform", { value: "iPad" });
}

let packs: Packs | undefined;
let firstStage: Promise<void> | undefined;
let python: Promise<PyodideInterface> | undefined;

/** Python starts once: the app calls this again in a worker that was started early. */
export async function loadPyodide({
  indexURL = "",
  labCode = "",
}): Promise<PyodideInterface> {
  packs ??= new Packs(worker.PACKS, indexURL, (download) =>
    worker.postMessage({ _download: download }),
  );
  firstStage ??= packs.loadStages([FIRST_STAGE]);
  await firstStage;
  void packs.prefetchStages([SECOND_STAGE, ...findRequiredStages(labCode)]);
  python ??= startFromPacks(packs);
  return python;
}

async function startFromPacks(packs: Packs): Promise<PyodideInterface> {
  const createBlobUrl = (name: string) =>
    URL.createObjectURL(
      new Blob([packs.readFile(`/core/${name}`)], { type: "text/javascript" }),
    );
  // The second module only defines a global, which the first then finds.
  const [loader] = await Promise.all([
    import(createBlobUrl("pyodide.mjs")),
    import(createBlobUrl("pyodide.asm.js")),
  ]);
  // Pyodide has no option for its WebAssembly, and hangs if its own download fails.
  const { instantiateStreaming } = WebAssembly;
  WebAssembly.instantiateStreaming = async (_, imports) => {
    Object.assign(WebAssembly, { instantiateStreaming });
    const module = packs.interpreter;
    return { module, instance: await WebAssembly.instantiate(module, imports) };
  };

  const pyodide = await startPython(loader.loadPyodide, packs, {
    indexURL: EMPTY_URL,
    stdLibURL: EMPTY_URL,
    lockFileURL: createBlobUrl("pyodide-lock.json"),
  });
  const downloadImports = (code: string) => packs.loadStages(findRequiredStages(code));
  // The kernel awaits this before each cell.
  pyodide.pyimport("pyodide_kernel.kernel")._load_packages_from_imports =
    downloadImports;
  const page = pyodide.pyimport("lab_page");
  return Object.assign(pyodide, {
    downloadImports,
    callPage: (name: string, callArguments: string) =>
      page.handle_call(name, callArguments),
  });
}
