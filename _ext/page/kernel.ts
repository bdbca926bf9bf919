// Talk to JupyterLite's own kernel worker. Its protocol is private: this file is the
// one to check when the kernel's version changes.

import { type ProxyMarked, type Remote, wrap } from "comlink";
import { DownloadMonitor } from "../runtime/download_monitor";
import { findLibraries, type Python, warmUp } from "../runtime/warmup";
import type { Lab } from "./lab";

export interface Message {
  type: string;
  bundle: {
    name?: string;
    text?: string;
    wait?: boolean;
    data?: Record<string, string>;
    transient?: { display_id?: string };
    traceback?: string[];
  };
}

export interface Result {
  status: "ok" | "error";
  ename?: string;
  evalue?: string;
  payload?: { data?: Record<string, string> }[];
}

interface FileSystem extends ProxyMarked {
  writeFile(path: string, content: Uint8Array): void;
}

interface KernelWorker {
  initialize(options: object): void;
  execute(content: { code: string }, parent: object): Result;
  _pyodide: ProxyMarked & Python & { FS: FileSystem };
}

/** Why a kernel can run nothing more. */
export class KernelLost extends Error {
  constructor(readonly reason: "stopped" | "replaced" | "download" | "crash") {
    super(reason);
  }
}

export class Kernel {
  readonly ready: Promise<void>;
  lost?: KernelLost;
  readonly monitor: DownloadMonitor;
  private libraries: string[];
  private worker: Worker;
  private remote: Remote<KernelWorker>;
  private pendingRejections = new Set<(lost: KernelLost) => void>();
  private onMessage?: (message: Message) => void;

  constructor(lab: Lab, onDownloadChange: () => void) {
    this.worker = new Worker(lab.worker, { type: "module" });
    // A half-imported library would stay broken, so a failed download ends the kernel.
    const onFailure = () => this.terminate("download");
    this.monitor = new DownloadMonitor(this.worker, onDownloadChange, onFailure);
    this.remote = wrap(this.worker);
    this.worker.addEventListener("message", ({ data }) => {
      if (data._kernelMessage) this.onMessage?.(data._kernelMessage);
      else if (/^Pyodide has (exited|suffered)/.test(data._logMessage?.data)) {
        this.terminate("crash");
      }
    });
    const boot = new URL(lab.boot, location.href);
    const labCode = lab.cells.map((cell) => cell.source).join("\n");
    this.libraries = findLibraries(labCode);
    this.ready = this.awaitReply(
      this.remote.initialize({
        pyodideUrl: boot.href,
        indexUrl: new URL(".", boot).href,
        baseUrl: new URL("../lite/", boot).href,
        location: "",
        mountDrive: false,
        pipliteUrls: [],
        disablePyPIFallback: true,
        loadPyodideOptions: { packages: lab.present, labCode },
      }),
    ).then(() => this.callPage("start_session"));
  }

  executeCode(code: string, onMessage: (message: Message) => void): Promise<Result> {
    this.onMessage = onMessage;
    return this.awaitReply(this.remote.execute({ code }, { header: {} }));
  }

  /** Call a function of lab_page.py. */
  async callPage<Value>(name: string, ...callArguments: unknown[]): Promise<Value> {
    const reply = this.remote._pyodide.callPage(name, JSON.stringify(callArguments));
    return JSON.parse(await this.awaitReply(reply));
  }

  /** Put a file in Python's working directory. */
  writeFile(name: string, content: Uint8Array): Promise<void> {
    return this.awaitReply(this.remote._pyodide.FS.writeFile(`./${name}`, content));
  }

  async warmUp(isIdle: () => boolean): Promise<void> {
    await this.ready;
    await this.awaitReply(warmUp(this.remote._pyodide, this.libraries, isIdle));
  }

  /** Without COOP/COEP headers, ending the worker is the only way to interrupt it. */
  terminate(reason: KernelLost["reason"]): void {
    this.lost ??= new KernelLost(reason);
    this.onMessage = undefined;
    this.monitor.stopTimer();
    this.worker.terminate();
    for (const reject of this.pendingRejections) reject(this.lost);
  }

  private awaitReply<Value>(reply: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (this.lost) return reject(this.lost);
      this.pendingRejections.add(reject);
      reply
        .then(resolve, (error) => {
          console.error(error);
          this.terminate("crash");
        })
        .finally(() => this.pendingRejections.delete(reject));
    });
  }
}
