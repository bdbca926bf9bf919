// Connect the worksheet's fields to the reader's files. Other pages have no such fields.

import type { Cell } from "./cell";
import { FIELD_CHANGE } from "./fields";
import type { Files } from "./files";
import type { Result } from "./kernel";
import { parseParameters, toText } from "./parameters";
import type { PickerOptions } from "./picker";

/** The result of `list_columns` in fmrilabs/worksheet/suggestions.py. */
export interface Columns {
  error?: string;
  participants?: string[];
  features?: string[];
  patterns?: string[];
  classes?: Record<string, string[]>;
}

/** Resolves to undefined if Python is busy or fails. */
type ColumnReader = (fileFields: string[]) => Promise<Columns | undefined>;

export interface FieldProblem {
  cell: Cell;
  field: string;
  message: string;
}

const STUDY_FILE_FIELDS = ["participants_file", "features_file"];
const FILE_FIELDS = [
  ...STUDY_FILE_FIELDS,
  "new_participants_file",
  "new_features_file",
];
const EXAMPLE_COLUMN_FIELDS = ["outcome", "person", "site", "confounds"];
const DEBOUNCE_MS = 250;

export class Worksheet {
  private columns: Columns = {};
  /** The files and names that `columns` describes. */
  private columnsKey = "";
  /** The error of the last run, and the field's value at that time. */
  private problem?: FieldProblem & { value: string };
  private timer?: number;

  constructor(
    private cells: Cell[],
    private files: Files,
    private readColumns: ColumnReader,
  ) {
    document.addEventListener(FIELD_CHANGE, () => this.scheduleUpdate());
    files.addEventListener("change", () => {
      if (!this.isActive) return;
      this.problem = undefined;
      for (const cell of cells) {
        if (cell.isUnmodified) cell.showStored();
        else cell.removeOutput("your files changed after the last run");
      }
      this.renderFields();
      this.scheduleUpdate();
    });
  }

  private get isActive(): boolean {
    return Boolean(this.findCell("participants_file"));
  }

  scheduleUpdate(): void {
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => void this.updateColumns(), DEBOUNCE_MS);
  }

  /** Return why these cells must not run: they would ignore the added files. */
  checkRun(targets: Cell[]): FieldProblem | undefined {
    const cell = this.findCell("participants_file");
    if (!cell || !targets.some(({ chain }) => chain.includes(cell))) return;
    this.setProblem(undefined);
    const names = [...this.files.contents.keys()];
    const isNamed =
      STUDY_FILE_FIELDS.some((field) => this.getValue(field)) ||
      this.cells.some(({ editor }) =>
        names.some((name) => editor.source.includes(name)),
      );
    if (isNamed || !names.length) return;
    const message = `Choose which of your files to use: ${names.join(", ")}.`;
    return this.setProblem({ cell, field: "participants_file", message });
  }

  /** Remove the earlier run's results, and return the error if a field caused it. */
  handleFailure(failed: Cell, result: Result): FieldProblem | undefined {
    if (!this.isActive) return;
    for (const cell of this.cells) {
      if (cell !== failed && cell.chain.includes(failed)) {
        cell.removeOutput(`cell ${failed.number} did not finish`);
      }
    }
    const { ename = "", evalue = "" } = result;
    const isInputError = /FieldError|ValueError/.test(ename) && !failed.hasEditedCode;
    if (isInputError) failed.showMessage(evalue);
    // A FieldError starts with "field: ", and fmrilabs' errors with their parameter.
    const [, field = "", message = evalue] = evalue.match(/^(\w+)(?:: (.*))?/s) ?? [];
    const cell = this.findCell(field);
    if (cell && (isInputError || ename.includes("FieldError"))) {
      return this.setProblem({ cell, field, message });
    }
    return isInputError ? { cell: failed, field: "", message: evalue } : undefined;
  }

  private setProblem(problem?: FieldProblem): FieldProblem | undefined {
    this.problem = problem && { ...problem, value: this.getValue(problem.field) };
    this.renderFields();
    return problem;
  }

  private findCell(field: string): Cell | undefined {
    return this.cells.find((cell) => cell.fields.hasField(field));
  }

  private getValue(field: string, version?: "published"): string {
    const cell = this.findCell(field);
    const source = (version ? cell?.original : cell?.editor)?.source ?? "";
    const parameter = parseParameters(source).find(({ name }) => name === field);
    return toText(parameter?.literal ?? "").trim();
  }

  /** The names in a file field that match no added file. */
  private listAbsentFiles(field: string): string[] {
    const normalizeName = (text: string) =>
      text.normalize().toLowerCase().replace(/\s/g, "");
    const added = [...this.files.contents.keys()].map(normalizeName);
    const names = this.getValue(field).split(",");
    // A file's name may hold commas, and a workbook's may end in #sheet.
    const parts = added.flatMap((name) => name.split(","));
    const isAdded = (name: string) =>
      [name, name.replace(/#.*/, "")].some((form) =>
        parts.includes(normalizeName(form)),
      );
    return names.map((name) => name.trim()).filter((name) => name && !isAdded(name));
  }

  private async updateColumns(): Promise<void> {
    if (!this.isActive) return;
    const values = STUDY_FILE_FIELDS.map((field) => this.getValue(field));
    const key = JSON.stringify([this.files.version, values]);
    if (key !== this.columnsKey) [this.columns, this.columnsKey] = [{}, ""];
    this.renderFields();
    const isAbsent = STUDY_FILE_FIELDS.some((f) => this.listAbsentFiles(f).length);
    if (this.columnsKey || isAbsent || !values.some(Boolean)) return;
    this.columnsKey = key;
    const columns = await this.readColumns(values);
    if (this.columnsKey !== key) return;
    if (columns) this.columns = columns;
    else this.columnsKey = "";
    this.renderFields();
  }

  private renderFields(): void {
    const options = this.listOptions();
    const messages = new Map<string, string>();
    for (const field of EXAMPLE_COLUMN_FIELDS) {
      const value = this.getValue(field).toLowerCase();
      const columns = options.get(field)?.values ?? [];
      const isFound = columns.some((column) => column.toLowerCase() === value);
      if (columns.length && !isFound && value === this.getValue(field, "published")) {
        messages.set(
          field,
          "This is the simulated study's column. Change or empty it.",
        );
      }
    }
    const absent = FILE_FIELDS.flatMap((field) => {
      const names = this.listAbsentFiles(field);
      if (names.length)
        messages.set(field, `Press Add files, and add ${names.join(", ")}.`);
      return names;
    });
    this.files.showAbsentFiles(this.files.version ? [] : absent);
    const [, unreadField, cause] = this.columns.error?.match(/^(\w+): (.*)/s) ?? [];
    if (unreadField && cause) messages.set(unreadField, cause);
    const { problem } = this;
    if (problem && problem.value === this.getValue(problem.field)) {
      messages.set(problem.field, problem.message);
    }
    for (const { fields } of this.cells) fields.annotateFields(options, messages);
  }

  private listOptions(): Map<string, PickerOptions> {
    const { participants = [], features = [], patterns = [], classes } = this.columns;
    const all = [...new Set([...participants, ...features])];
    const files = [...this.files.contents.keys()];
    const outcome = this.getValue("outcome");
    const single = {
      participants_file: files,
      new_participants_file: files,
      outcome: all,
      person: participants,
      visit: all,
      family: all,
      site: all,
      positive_class: new Map(Object.entries(classes ?? {})).get(outcome) ?? [],
    };
    const lists = {
      features_file: files,
      new_features_file: files,
      features: [...patterns, ...features],
      person_in_features: features,
      confounds: all,
    };
    const entries = Object.entries({ ...single, ...lists });
    return new Map(
      entries.map(([field, values]) => [field, { values, isList: field in lists }]),
    );
  }
}
