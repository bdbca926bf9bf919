// Make a lab's page interactive.

import { canPreload } from "../runtime/warmup";
import { Cell, type CellEvents } from "./cell";
import { getElement } from "./dom";
import { downloadWithEdits, fetchNotebook } from "./download";
import { EditSync } from "./edit_sync";
import { connectFileInput, Files } from "./files";
import type { Lab } from "./lab";
import { Runner } from "./runner";
import { READY_MESSAGE, setStatus } from "./status";

function findUnsupportedReason(): string | undefined {
  if (location.protocol === "file:") {
    return (
      "Cells cannot run in a page opened from a file. Serve the site with " +
      "“make serve” or “python serve.py”, or open the lab in Colab."
    );
  }
  const requiredFeatures = ["WebAssembly", "Worker", "DecompressionStream"] as const;
  if (!requiredFeatures.every((feature) => window[feature])) {
    return "This browser is too old to run Python. Update it, or open the lab in Colab.";
  }
}

function connectStopButton(runner: Runner): void {
  getElement("lab-stop").onclick = () => runner.stopRun();
  const handleKeyDown = ({ key, isComposing }: KeyboardEvent) => {
    const isHandledElsewhere = isComposing || document.querySelector("dialog[open]");
    if (key === "Escape" && !isHandledElsewhere) void runner.stopRun();
  };
  addEventListener("keydown", handleKeyDown, { capture: true });
}

/** Make a heading land below the toolbar, whose height changes with what it says. */
function trackToolbarHeight(toolbar: HTMLElement): void {
  const { style } = document.documentElement;
  new ResizeObserver(() => {
    style.scrollPaddingTop = `calc(4rem + ${toolbar.offsetHeight}px)`;
    style.setProperty("--scroll-padding", style.scrollPaddingTop);
  }).observe(toolbar);
}

function initializeLab(lab: Lab): void {
  const cells: Cell[] = [];
  const files = new Files(() => {
    for (const cell of cells) cell.refreshControls();
    return runner.restartKernel();
  });
  const runner = new Runner(lab, cells, files);
  const editSync = new EditSync(lab.name, cells);
  const link = getElement<HTMLAnchorElement>("lab-download");
  const getDependents = (cell: Cell) =>
    cells.filter(({ chain }) => chain.includes(cell));

  const events: CellEvents = {
    run: (cell) => runner.runCells([cell]),
    changeSlider: (cell) => runner.runCells(getDependents(cell)),
    edit: (cell) => {
      editSync.saveCell(cell);
      for (const other of getDependents(cell)) other.refreshControls();
      void fetchNotebook(link);
    },
    reset: (cell) => {
      runner.discardCellEffects(cell);
      cell.editor.source = cell.original.source;
      for (const other of getDependents(cell)) {
        if (other === cell || other.isUnmodified) other.showStored();
      }
      runner.refreshFailureStatus();
    },
  };
  for (const data of lab.cells) cells.push(new Cell(data, cells, files, events));
  editSync.restoreEdits();

  connectFileInput(files);
  connectStopButton(runner);
  getElement("lab-run-all").onclick = () => runner.runCells(cells);
  getElement("lab-reset").onclick = async () => {
    const edited = cells.some((cell) => cell.isEdited);
    if (edited && !confirm("Undo all your edits to this lab?")) return;
    await runner.restartKernel();
    for (const cell of cells) {
      cell.editor.source = cell.original.source;
      cell.showStored();
    }
  };
  link.onclick = async (event) => {
    if (!cells.some((cell) => cell.isEdited)) return;
    event.preventDefault();
    if (await downloadWithEdits(link, cells)) return;
    setStatus(
      "The notebook could not be fetched. Check your connection, and try again.",
    );
  };
  getElement("lab-controls").hidden = false;
  setStatus(READY_MESSAGE);
  trackToolbarHeight(document.querySelector(".lab-toolbar") as HTMLElement);

  // The front page links to #run.
  if (location.hash === "#run") {
    history.replaceState(null, "", location.pathname);
    runner.runCells(cells);
  } else if (canPreload()) {
    // Reading comes first: wait for the page, and for its first paint.
    const schedulePreload = () => setTimeout(() => runner.preloadKernel());
    addEventListener("load", () => requestAnimationFrame(schedulePreload));
  }
}

const unsupportedReason = findUnsupportedReason();
if (unsupportedReason) setStatus(unsupportedReason);
else initializeLab(JSON.parse(getElement("lab-data").textContent));
