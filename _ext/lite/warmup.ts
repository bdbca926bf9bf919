// Start Python while the app starts, and load the open notebook's libraries while the
// reader reads, as a lab's page does.

import { type ProxyMarked, wrap } from "comlink";
import {
  canPreload,
  FIGURE_LIBRARIES,
  findLibraries,
  type Python,
  warmUp,
} from "../runtime/warmup";
import type { App } from "./save_conflicts";

/** URLs relative to the app's page, from lite.py. */
declare const RUNTIME: { boot: string; worker: string; startupPacks: string[] };

declare const jupyterapp: App;

interface KernelWorker {
  initRuntime(options: { pyodideUrl: string; indexUrl: string }): void;
  _pyodide: ProxyMarked & Python;
}

/** Time for a cell that waited for the kernel's start to go first. */
const WARMUP_DELAY_MS = 250;

interface Notebook {
  cells?: { cell_type: string; source: string }[];
}

function getNotebookCode(): string {
  const { shell } = jupyterapp;
  const notebook = shell.currentWidget?.context?.model.toJSON() as Notebook | undefined;
  const cells = notebook?.cells?.filter((cell) => cell.cell_type === "code") ?? [];
  return cells.map((cell) => cell.source).join("\n");
}

/** Fill the browser's cache, one file at a time so as to leave the app room. */
export async function prefetchPython(): Promise<void> {
  if (!canPreload()) return;
  for (const pack of RUNTIME.startupPacks) {
    await (await fetch(pack, { cache: "force-cache", priority: "low" })).blob();
  }
}

function canStartEarly(): boolean {
  const path = new URLSearchParams(location.search).get("path") ?? "";
  // Python reaches the reader's files through the service worker of an earlier visit.
  const isControlled = Boolean(navigator.serviceWorker?.controller);
  // With COOP/COEP headers the app uses another worker than RUNTIME.worker.
  return path.endsWith(".ipynb") && isControlled && !crossOriginIsolated;
}

export function warmKernels(): void {
  if (!canPreload()) return;

  class PreloadingWorker extends Worker {
    private isIdle = true;
    // Never released: once it is collected, Comlink has the worker stop listening.
    private remote = wrap<KernelWorker>(this);

    async startPython(): Promise<void> {
      const boot = new URL(RUNTIME.boot, location.href);
      const indexUrl = new URL(".", boot).href;
      await this.remote.initRuntime({ pyodideUrl: boot.href, indexUrl });
      await warmUp(this.remote._pyodide, FIGURE_LIBRARIES, () => this.isIdle);
    }

    // biome-ignore lint/suspicious/noExplicitAny: the DOM's own two signatures.
    override postMessage(message: any, transfer?: any): void {
      const [method] = message.path ?? [];
      if (method === "execute") this.isIdle = false;
      if (method === "initialize") {
        const code = getNotebookCode();
        // To fetch more than the first figure needs would slow Python's start.
        const [start] = code.split(".show(");
        message.argumentList[0].value.loadPyodideOptions.labCode = start;
        this.addEventListener("message", ({ data }) => {
          if (data.id === message.id)
            setTimeout(() => this.preloadLibraries(code), WARMUP_DELAY_MS);
        });
      }
      super.postMessage(message, transfer);
    }

    private preloadLibraries(code: string): void {
      // A notebook carries its own edition of the helper, which the site's would hide.
      const libraries = findLibraries(code).filter((name) => !/^fmrilabs/.test(name));
      // The cell that needs a library tries again, and reports.
      warmUp(this.remote._pyodide, libraries, () => this.isIdle).catch(() => {});
    }
  }

  // The app asks for a worker only after it has rendered the notebook.
  const workerUrl = new URL(RUNTIME.worker, location.href).href;
  let earlyWorker = canStartEarly()
    ? new PreloadingWorker(workerUrl, { type: "module" })
    : undefined;
  // The worker's monitor reports a failure.
  earlyWorker?.startPython().catch(() => {});

  window.Worker = new Proxy(PreloadingWorker, {
    construct(_, [url, options]) {
      if (!earlyWorker || String(url) !== workerUrl) {
        return new PreloadingWorker(url, options);
      }
      const worker = earlyWorker;
      earlyWorker = undefined;
      return worker;
    },
  });
}
