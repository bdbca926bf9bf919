// Show a run's progress and its failures in the status line.

import type { Cell } from "./cell";
import { createButton, createElement } from "./dom";
import type { Kernel, KernelLost } from "./kernel";
import type { Lab } from "./lab";
import { setStatus } from "./status";
import type { FieldProblem } from "./worksheet";

const KERNEL_LOST_MESSAGES = {
  stopped: "Stopped. Your edits are kept, and the next run starts Python afresh.",
  download: "A download was dropped. Check your connection, then press Retry.",
  crash:
    "Python crashed, most likely for lack of memory. Close other tabs or make " +
    "the data smaller, then press Retry. Or use Colab.",
};

const formatMegabytes = (bytes: number) => (bytes / 1e6).toFixed(1);

export function showProgress(
  activity: string,
  kernel: Kernel,
  retry: () => void,
): void {
  const { download, isStalled } = kernel.monitor;
  if (isStalled) {
    const advice = "the download has stalled. Wait, or check your connection and";
    setStatus(`${activity}: ${advice}`, createButton("Retry", "Retry", retry));
  } else if (download) {
    const { loaded, total } = download;
    setStatus(
      `${activity}: downloading, ${formatMegabytes(loaded)} of ${formatMegabytes(total)} MB`,
    );
  } else setStatus(`${activity}…`);
}

export function showFailure(cell: Cell, outOfMemory: boolean): void {
  const link = createElement(
    "a",
    { href: `#${cell.element.id}` },
    `Cell ${cell.number}`,
  );
  const description = outOfMemory
    ? "ran out of memory. Make the data smaller and run again, or use Colab."
    : "raised an error, shown under it. Repair or reset the code.";
  setStatus(link, ` ${description}`);
}

export function showFieldProblem({ cell, field, message }: FieldProblem): void {
  const link = createElement(
    "a",
    { href: `#${cell.element.id}` },
    field || `cell ${cell.number}`,
  );
  if (!field) {
    setStatus("The analysis stopped at ", link, `: ${message}`);
    return;
  }
  link.onclick = (event) => {
    event.preventDefault();
    cell.fields.focusField(field);
  };
  setStatus("Check the field ", link, ", then press Run all.");
}

/** A new edition takes the place of the files that this page asks for. */
async function isSuperseded(lab: Lab): Promise<boolean> {
  const page = await fetch(location.href, { cache: "no-cache" })
    .then((response) => response.text())
    .catch(() => "");
  const hasSameRuntime = page.includes(lab.boot) && page.includes(lab.worker);
  return page.includes('id="lab-data"') && !hasSameRuntime;
}

export async function showKernelLost(
  { reason }: KernelLost,
  lab: Lab,
  retry: () => void,
) {
  if (reason === "stopped" || reason === "replaced")
    return setStatus(KERNEL_LOST_MESSAGES.stopped);
  const retryButton = createButton("Retry", "Retry", retry);
  setStatus(KERNEL_LOST_MESSAGES[reason], retryButton);
  if (reason !== "download" || !(await isSuperseded(lab)) || !retryButton.isConnected)
    return;
  setStatus(
    "A new edition of the book is out, and this page needs a reload. Your edits are kept.",
    createButton("Reload", "Reload", () => location.reload()),
  );
}
