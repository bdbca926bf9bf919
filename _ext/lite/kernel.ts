// Report when Python cannot start, or cannot reach the files. The app itself shows a small
// icon, or a blank page. Like page/kernel.ts, this reads the worker's private messages.

import { DownloadMonitor, startStallTimer } from "../runtime/download_monitor";
import { dismissNotification, showNotification } from "./notifications";

// Python reaches the files through a service worker, which plain http does not allow.
const NO_FILE_SYSTEM_MESSAGE =
  "Here Python cannot read the files in JupyterLite’s list, the files that it writes " +
  "are lost when it stops, and input() does not work. Your notebooks are saved as " +
  "usual. For the rest, open the book at an https:// or localhost address, and not " +
  "in a private window. If you already have, reload.";

function showDownloadProblem(topic: string, problem: string): void {
  const text = `${problem} Check your connection, then reload. Saved work is kept.`;
  // A reload also repairs a half-imported library, and finds a new edition's files.
  showNotification(topic, text, "Reload", () => location.reload());
}

function showDownloadFailure(): void {
  dismissNotification("stalled");
  showDownloadProblem("dropped", "A download was dropped, so Python cannot run.");
}

function showDownloadStall(): void {
  showDownloadProblem("stalled", "JupyterLite is still waiting for a download.");
}

/** Report a slow start of the app. Call the result once it has started. */
export function watchForStall(): () => void {
  const cancelTimer = startStallTimer(showDownloadStall);
  return () => {
    cancelTimer();
    dismissNotification("stalled");
  };
}

/** The app starts each kernel in a worker, and passes on none of its failures. */
class WatchedWorker extends Worker {
  private monitor: DownloadMonitor = new DownloadMonitor(
    this,
    () =>
      this.monitor.isStalled ? showDownloadStall() : dismissNotification("stalled"),
    showDownloadFailure,
  );

  // biome-ignore lint/suspicious/noExplicitAny: the DOM's own two signatures.
  override postMessage(message: any, transfer?: any): void {
    if (message.argumentList?.[0]?.value?.mountDrive === false)
      showNotification("files", NO_FILE_SYSTEM_MESSAGE);
    super.postMessage(message, transfer);
  }

  override terminate(): void {
    this.monitor.stopTimer();
    dismissNotification("stalled");
    super.terminate();
  }
}

export function watchKernels(): void {
  window.Worker = WatchedWorker;
  window.addEventListener(
    "error",
    ({ target }) => target instanceof HTMLScriptElement && showDownloadFailure(),
    { capture: true },
  );
}
