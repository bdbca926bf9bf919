// Follow the downloads of a kernel's worker, for a lab page and for the app.

import type { Download } from "./packs";

const STALL_TIMEOUT_MS = 20_000;
/** The error when the worker cannot import boot.ts. Safari has the second wording. */
const FAILED_IMPORT = /dynamically imported module|Importing a module script/;

/** Call `onStall` unless the returned function is called in time. */
export function startStallTimer(onStall: () => void): () => void {
  const timer = setTimeout(onStall, STALL_TIMEOUT_MS);
  return () => clearTimeout(timer);
}

export class DownloadMonitor {
  /** The download that Python is waiting for, if any. */
  download?: Download;
  /** A stalled download continues, since the connection may only be slow. */
  isStalled = false;
  private cancelTimer?: () => void;

  constructor(
    worker: Worker,
    private onChange: () => void,
    onFailure: () => void,
  ) {
    const reportFailure = () => {
      this.stopTimer();
      onFailure();
    };
    this.restartTimer();
    // If the worker's own script fails to load, the event has no message.
    worker.addEventListener("error", (event) => event.message || reportFailure());
    worker.addEventListener("message", ({ data }) => {
      // Comlink wraps a thrown error twice.
      const error = data.value?.value?.message ?? "";
      if (data._download?.failed || FAILED_IMPORT.test(error)) reportFailure();
      else if (data._download) this.updateProgress(data._download);
    });
  }

  stopTimer(): void {
    this.cancelTimer?.();
    this.isStalled = false;
  }

  private updateProgress(download: Download): void {
    const { loaded, total } = download;
    if (loaded === this.download?.loaded && total === this.download.total) return;
    this.download = loaded < total ? download : undefined;
    if (this.download) this.restartTimer();
    else this.stopTimer();
    this.onChange();
  }

  private restartTimer(): void {
    this.stopTimer();
    this.cancelTimer = startStallTimer(() => {
      this.isStalled = true;
      this.onChange();
    });
  }
}
