// What the book adds to each page of the JupyterLite app. It runs before the app does.

import { watchForStall, watchKernels } from "./kernel";
import { type App, handleSaveConflicts } from "./save_conflicts";
import { prefetchPython, warmKernels } from "./warmup";

const cancelStallTimer = watchForStall();

// The app sets this global as it starts, because lite.py asks it to.
Object.defineProperty(window, "jupyterapp", {
  configurable: true,
  set(app: App) {
    Object.defineProperty(window, "jupyterapp", { value: app });
    cancelStallTimer();
    handleSaveConflicts(app);
    // No sooner, or it would slow the app's own download. The kernel reports a failure.
    prefetchPython().catch(() => {});
  },
});

watchKernels();
warmKernels();

// On a second visit the app removes every service worker of the host, other books' too,
// and Python starts meanwhile without its files. Browsers update a worker by themselves.
if (navigator.serviceWorker) navigator.serviceWorker.getRegistrations = async () => [];
