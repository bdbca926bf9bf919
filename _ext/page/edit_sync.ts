// Synchronize the page's cells, the stored edits and other tabs.

import type { Cell } from "./cell";
import { createButton, createElement, createPreformatted, getElement } from "./dom";
import { type Edit, Edits } from "./edits";
import { getOption, migrateLiterals, parseParameters } from "./parameters";

export class EditSync {
  private edits: Edits;
  private restoring = false;
  private isExpiryDismissed = false;
  private hasRestored = false;

  constructor(
    lab: string,
    private cells: Cell[],
  ) {
    this.edits = new Edits(lab);
    for (const event of ["storage", "pageshow", "focus"]) {
      addEventListener(event, () => this.restoreEdits());
    }
    getElement("lab-expiry-read").onclick = () => {
      this.isExpiryDismissed = true;
      this.updateWarnings();
    };
    addEventListener("beforeunload", (event) => {
      if (this.edits.unsaved.size) event.preventDefault();
    });
  }

  saveCell(cell: Cell): void {
    if (this.restoring) return;
    // A form is stored whole, so that a new tab never mixes two tabs' fields.
    const { formCells } = this;
    for (const { original, editor } of formCells.includes(cell) ? formCells : []) {
      this.edits.setTabCopy(original, editor.source);
      this.edits.saveEdit(original, editor.source);
    }
    this.edits.saveEdit(cell.original, cell.editor.source);
    this.updateWarnings();
  }

  /** On a page with text fields, each tab holds its own analysis in these cells. */
  private get formCells(): Cell[] {
    const getFields = (cell: Cell) => parseParameters(cell.original.source);
    const hasText = this.cells
      .flatMap(getFields)
      .some((field) => getOption(field, "type") === "string");
    return hasText ? this.cells.filter((cell) => getFields(cell).length) : [];
  }

  /** Move values typed into an earlier edition's fields to this edition's cells. */
  private migrateFields(): void {
    for (const [key, edit] of this.edits.readAll()) {
      const cell = this.formCells.find(({ id }) => id === edit.cell)?.original;
      if (
        !cell ||
        this.edits.getKeys(cell).some((own) => this.edits.readAll().has(own))
      )
        continue;
      const source = migrateLiterals(edit.original, edit.source, cell.source);
      if (source === undefined) continue;
      this.edits.saveEdit(cell, source);
      if (!this.edits.unsaved.delete(cell.id)) this.edits.discardEdit(key);
    }
  }

  restoreEdits(): void {
    if (!this.hasRestored) this.migrateFields();
    const { formCells } = this;
    const stored = this.edits.readAll();
    this.restoring = true;
    for (const cell of this.cells) {
      const [own, shared] = this.edits.getKeys(cell.original);
      const key = stored.has(own) ? own : shared;
      const edit = stored.get(key);
      const matchesEdition = edit?.original === cell.original.source;
      if (matchesEdition) stored.delete(key);
      if (this.edits.unsaved.has(cell.id)) continue;
      const source = matchesEdition ? edit.source : cell.original.source;
      if (!formCells.includes(cell)) cell.editor.source = source;
      else if (!this.hasRestored) {
        cell.editor.source = this.edits.getTabCopy(cell.original) ?? source;
      } else if (source !== cell.editor.source) {
        this.edits.setTabCopy(cell.original, cell.editor.source);
      }
    }
    this.hasRestored = true;
    this.restoring = false;
    this.renderOrphanedEdits(stored);
    this.updateWarnings();
  }

  private updateWarnings(): void {
    getElement("lab-unsaved").hidden = !this.edits.unsaved.size;
    // Every browser on an iPhone or iPad is built on Safari, and names this vendor.
    const mayExpire = navigator.vendor.startsWith("Apple") && this.edits.readAll().size;
    getElement("lab-expiry").hidden = !mayExpire || this.isExpiryDismissed;
  }

  private renderOrphanedEdits(earlier: Map<string, Edit>): void {
    const panel = getElement("lab-earlier");
    const listed = JSON.stringify([...earlier].sort());
    // Drawing the same list again would drop the click that brought the focus.
    if (panel.dataset.listed === listed) return;
    panel.dataset.listed = listed;
    panel.hidden = !earlier.size;
    const entries = [...earlier].map(([key, edit]) => this.createEditEntry(key, edit));
    panel.lastElementChild?.replaceChildren(...entries);
  }

  private createEditEntry(key: string, edit: Edit): HTMLElement {
    const discard = createButton("Discard", `Discard your edit of ${edit.cell}`, () => {
      if (!confirm("Discard this edit for good?")) return;
      this.edits.discardEdit(key);
      this.restoreEdits();
    });
    const title = createElement("p", {}, createElement("code", {}, edit.cell), " ");
    const cell = this.cells.find(({ id }) => id === edit.cell);
    if (cell) {
      const label = `Put in cell ${cell.number}`;
      const applyEdit = () => {
        if (cell.isEdited && !confirm("Replace your newer edit of that cell?")) return;
        cell.editor.source = edit.source;
        cell.element.scrollIntoView({ block: "center" });
      };
      title.append(createButton(label, label, applyEdit), " ");
    }
    title.append(discard);
    return createElement("div", {}, title, createPreformatted(edit.source));
  }
}
