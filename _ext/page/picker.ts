// A dropdown beside a text field, which fills the field or adds to its list.

import { createElement } from "./dom";

export interface PickerOptions {
  values: string[];
  /** Whether the field holds several names, separated by commas. */
  isList: boolean;
}

const MAX_OPTION_COUNT = 2_000;

export class Picker {
  readonly element = createElement("select", { className: "lab-picker", hidden: true });
  private options: PickerOptions = { values: [], isList: false };

  /** `example` is the published value, which a choice replaces even in a list. */
  constructor(
    name: string,
    private input: HTMLInputElement,
    example: string,
  ) {
    this.element.setAttribute("aria-label", `Choices for ${name}`);
    // On a closed dropdown, each arrow key would add an option to the list.
    this.element.onkeydown = (event) => {
      if (!this.options.isList || !event.key.startsWith("Arrow")) return;
      event.preventDefault();
      this.element.showPicker?.();
    };
    this.element.onchange = () => {
      const { value } = this.element;
      const current = input.value.trim();
      const isExample = current === example && !this.options.values.includes(example);
      const appends = this.options.isList && value && current && !isExample;
      input.value = appends ? `${current}, ${value}` : value;
      input.dispatchEvent(new Event("input"));
      this.selectCurrent();
    };
  }

  setOptions(options: PickerOptions = { values: [], isList: false }): void {
    if (JSON.stringify(options) !== JSON.stringify(this.options)) {
      this.options = options;
      const prompt = new Option(options.isList ? "Add…" : "Choose…", "");
      prompt.disabled = true;
      const values = options.values.slice(0, MAX_OPTION_COUNT);
      const choices = values.map((value) => new Option(value, value));
      this.element.replaceChildren(prompt, new Option("(empty)", ""), ...choices);
      this.element.hidden = !values.length;
    }
    this.selectCurrent();
  }

  private selectCurrent(): void {
    const { isList, values } = this.options;
    const index = isList ? -1 : values.indexOf(this.input.value.trim());
    const isEmpty = !isList && !this.input.value.trim();
    this.element.selectedIndex = index >= 0 ? index + 2 : Number(isEmpty);
  }
}
