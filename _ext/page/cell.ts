// One code cell of the page: its editor, buttons, fields and output.

import { createButton, createElement, createPreformatted, getElement } from "./dom";
import { Editor } from "./editor";
import { Fields, getSliderValues } from "./fields";
import type { Files } from "./files";
import type { Kernel, Result } from "./kernel";
import type { CellData } from "./lab";
import { Outputs } from "./outputs";
import { replaceLiteral, stripLiterals } from "./parameters";

export interface CellEvents {
  run(cell: Cell): void;
  changeSlider(cell: Cell): void;
  edit(cell: Cell): void;
  reset(cell: Cell): void;
}

/** All that an output depends on: the code of a cell's chain, and the reader's files. */
export interface Inputs {
  sources: string[];
  files: number;
}

const areEqual = (one: Inputs, other?: Inputs) =>
  JSON.stringify(one) === JSON.stringify(other);

export class Cell {
  readonly id: string;
  readonly editor: Editor;
  readonly element: HTMLElement;
  readonly fields: Fields;
  /** The opening, and this cell's section down to the cell itself. */
  readonly chain: Cell[];
  /** Whether the output holds an error. */
  failed = false;
  private outputArea: HTMLElement;
  private stored: Node[];
  private storedFor: Inputs;
  /** What the output was made from. Nothing, if the cell did not finish. */
  private shownFor?: Inputs;
  /** The run that may write the output. Reset takes that from one still under way. */
  private live?: Outputs;
  private resetButton: HTMLButtonElement;
  /** Why the output was removed, until the cell runs again. */
  private removalReason = "";
  private note = createElement("span", { className: "lab-note" });

  constructor(
    readonly original: CellData,
    previousCells: Cell[],
    private files: Files,
    on: CellEvents,
    readonly number = previousCells.length + 1,
  ) {
    this.id = original.id;
    const sections = [0, original.section];
    this.chain = [
      ...previousCells.filter((c) => sections.includes(c.original.section)),
      this,
    ];
    this.element = getElement(`cell-${this.id}`);
    this.outputArea =
      this.element.querySelector(".cell_output") ??
      this.element.appendChild(createElement("div", { className: "cell_output" }));
    this.stored = [...this.outputArea.childNodes];
    this.storedFor = { sources: this.chain.map((c) => c.original.source), files: 0 };
    this.shownFor = this.storedFor;

    const input = this.element.querySelector(".cell_input") as HTMLElement;
    input.replaceChildren();
    this.editor = new Editor(input, original.source, `Code of cell ${number}`, {
      run: () => on.run(this),
      change: () => {
        this.fields.syncWithSource(this.editor.source);
        on.edit(this);
      },
    });
    const runIfSliderChanged = (change: () => void) => {
      const before = getSliderValues(this.editor.source);
      change();
      if (getSliderValues(this.editor.source) !== before) on.changeSlider(this);
    };
    this.fields = new Fields((index, literal) =>
      runIfSliderChanged(() => {
        this.editor.source = replaceLiteral(this.editor.source, index, literal);
      }),
    );
    this.resetButton = createButton("Reset", `Reset cell ${number}`, () => {
      runIfSliderChanged(() => on.reset(this));
      run.focus();
    });
    const run = createButton("▶ Run", `Run cell ${number}`, () => on.run(this));
    const label = createElement("span", {}, `Cell ${number}`);
    const bar = [run, this.resetButton, label, this.note];
    input.append(
      this.fields.element,
      createElement("div", { className: "lab-bar" }, ...bar),
    );
    this.fields.syncWithSource(original.source);
    this.refreshControls();
  }

  get isEdited(): boolean {
    return this.editor.source !== this.original.source;
  }

  /** Whether more than the values of its fields differ from the published code. */
  get hasEditedCode(): boolean {
    return stripLiterals(this.editor.source) !== stripLiterals(this.original.source);
  }

  get inputs(): Inputs {
    const sources = this.chain.map((cell) => cell.editor.source);
    return { sources, files: this.files.version };
  }

  /** Whether the book's own output is the right one. */
  get isUnmodified(): boolean {
    return areEqual(this.inputs, this.storedFor);
  }

  set state(state: "idle" | "waiting" | "running") {
    if (this.element.dataset.state !== state) this.element.dataset.state = state;
  }

  showStored(): void {
    this.live = undefined;
    this.outputArea.replaceChildren(...this.stored);
    this.shownFor = this.storedFor;
    this.failed = false;
    this.refreshControls();
  }

  removeOutput(reason: string): void {
    this.live = undefined;
    this.outputArea.replaceChildren();
    this.shownFor = undefined;
    this.failed = false;
    this.removalReason = reason;
    this.refreshControls();
  }

  /** Replace the traceback with the error's message. */
  showMessage(message: string): void {
    this.outputArea
      .querySelector(".traceback")
      ?.replaceWith(createPreformatted(message, "traceback"));
  }

  /** Bring the Reset button and the note up to date. */
  refreshControls(): void {
    this.resetButton.hidden = !this.isEdited;
    const stale = !areEqual(this.inputs, this.shownFor);
    this.element.toggleAttribute("data-stale", stale);
    this.note.textContent = stale ? `Out of date: ${this.getStaleReason()}.` : "";
  }

  async execute(kernel: Kernel, inputs: Inputs): Promise<Result> {
    // Hold the height while the output is replaced, so that the page does not jump.
    this.outputArea.style.minHeight = `${this.outputArea.offsetHeight}px`;
    const outputs: Outputs = new Outputs((elements) => {
      if (this.live === outputs) this.outputArea.replaceChildren(...elements);
    });
    this.live = outputs;
    this.removalReason = "";
    this.shownFor = undefined;
    this.failed = false;
    this.refreshControls();
    try {
      const result = await kernel.executeCode(inputs.sources.at(-1) ?? "", (message) =>
        outputs.receiveMessage(message),
      );
      // `SVC?` answers through the pager.
      for (const { data } of result.payload ?? []) {
        outputs.receiveMessage({ type: "display_data", bundle: { data } });
      }
      if (this.live === outputs) {
        this.shownFor = inputs;
        this.failed = result.status !== "ok";
      }
      return result;
    } finally {
      outputs.renderOutputs();
      this.outputArea.style.minHeight = "";
      this.refreshControls();
    }
  }

  private getStaleReason(): string {
    if (!this.shownFor) {
      return this.removalReason || "this cell was stopped before it finished";
    }
    const { sources } = this.shownFor;
    const changed = this.chain.find((c, index) => c.editor.source !== sources[index]);
    if (!changed) return "your files changed after the last run";
    const name = changed === this ? "this cell" : `cell ${changed.number}`;
    return `${name} changed after the last run`;
  }
}
