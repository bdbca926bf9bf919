// Show a cell's form lines as sliders, text fields, dropdowns and checkboxes.

import { createElement } from "./dom";
import {
  getChoices,
  getOption,
  type Parameter,
  parseParameters,
  toLiteral,
  toText,
} from "./parameters";
import { Picker, type PickerOptions } from "./picker";

/** The event that bubbles from a cell whose fields may have changed. */
export const FIELD_CHANGE = "lab-field-change";

type Write = (literal: string) => void;

interface Field {
  elements: [control: HTMLElement, ...beside: HTMLElement[]];
  showLiteral(literal: string): void;
  picker?: Picker;
}

function createSlider(parameter: Parameter, write: Write): Field {
  const input = createElement("input", { type: "range" });
  for (const name of ["min", "max", "step"] as const) {
    input[name] = getOption(parameter, name) ?? "";
  }
  const shown = createElement("span");
  input.oninput = () => shown.replaceChildren(input.value);
  input.onchange = () => write(input.value);
  const showLiteral = (literal: string) => {
    input.value = literal.replaceAll("_", "");
    shown.textContent = literal;
  };
  return { elements: [input, shown], showLiteral };
}

function bindText(input: HTMLInputElement | HTMLTextAreaElement, write: Write): Field {
  input.oninput = () => write(toLiteral(input.value));
  const showLiteral = (literal: string) => {
    // Setting the same text would move the caret.
    if (input.value !== toText(literal)) input.value = toText(literal);
  };
  return { elements: [input], showLiteral };
}

function createTextField({ name, literal }: Parameter, write: Write): Field {
  const input = createElement("input", {
    type: "text",
    spellcheck: false,
    autocomplete: "off",
  });
  input.setAttribute("autocapitalize", "off");
  const picker = new Picker(name, input, toText(literal));
  return { ...bindText(input, write), elements: [input, picker.element], picker };
}

function createTextArea(_: Parameter, write: Write): Field {
  return bindText(createElement("textarea", { rows: 8 }), write);
}

function createNumberField(parameter: Parameter, write: Write): Field {
  const step = getOption(parameter, "type") === "integer" ? "1" : "any";
  const input = createElement("input", { type: "number", step, required: true });
  let inCode = "";
  const showCode = () => {
    input.value = `${Number(inCode.replaceAll("_", ""))}`;
  };
  input.oninput = () => input.validity.valid && write(`${input.valueAsNumber}`);
  // What is half typed stays while the field has the focus, and never reaches the code.
  input.onblur = showCode;
  const showLiteral = (literal: string) => {
    inCode = literal;
    if (document.activeElement !== input) showCode();
  };
  return { elements: [input], showLiteral };
}

function createCheckbox(_: Parameter, write: Write): Field {
  const input = createElement("input", { type: "checkbox" });
  input.onchange = () => write(input.checked ? "True" : "False");
  const showLiteral = (literal: string) => {
    input.checked = literal === "True";
  };
  return { elements: [input], showLiteral };
}

function createDropdown(parameter: Parameter, write: Write): Field {
  const select = createElement("select");
  select.onchange = () => write(select.value);
  const listed = getChoices(parameter).map(
    (choice) => new Option(toText(choice), choice),
  );
  select.append(...listed);
  // For a value that is typed in the code, and that the list lacks.
  const other = new Option();
  const showLiteral = (literal: string) => {
    const chosen = listed.find(({ textContent }) => textContent === toText(literal));
    Object.assign(other, { textContent: toText(literal), value: literal });
    if (chosen) other.remove();
    else select.append(other);
    (chosen ?? other).selected = true;
  };
  return { elements: [select], showLiteral };
}

const FACTORIES_BY_TYPE = {
  slider: createSlider,
  string: createTextField,
  integer: createNumberField,
  number: createNumberField,
  boolean: createCheckbox,
};

function getFieldFactory(parameter: Parameter): typeof createSlider | undefined {
  // Colab's annotations have no type for text of several lines.
  if (parameter.name === "notes" && getOption(parameter, "type") === "string") {
    return createTextArea;
  }
  if (getOption(parameter, "allow-input") === "true") return createTextField;
  if (getChoices(parameter).length) return createDropdown;
  return new Map(Object.entries(FACTORIES_BY_TYPE)).get(
    getOption(parameter, "type") ?? "",
  );
}

export function getSliderValues(source: string): string {
  const sliders = parseParameters(source).filter(
    (found) => getFieldFactory(found) === createSlider,
  );
  return sliders.map(({ literal }) => literal).join();
}

let messageCount = 0;

export class Fields {
  readonly element = createElement("div", { className: "lab-fields" });
  private fields: (Field | undefined)[] = [];
  private byName = new Map<string, { field: Field; message: HTMLElement }>();
  private layout = "";

  constructor(private write: (index: number, literal: string) => void) {}

  /** The code is the one record of each value: the fields follow it. */
  syncWithSource(source: string): void {
    const found = parseParameters(source);
    const layout = found.map(({ name, annotation }) => name + annotation).join("\n");
    if (layout !== this.layout) {
      this.layout = layout;
      this.element.replaceChildren();
      this.byName.clear();
      this.fields = found.map((parameter, index) => this.addField(parameter, index));
    }
    for (const [index, { literal }] of found.entries())
      this.fields[index]?.showLiteral(literal);
    this.element.dispatchEvent(new Event(FIELD_CHANGE, { bubbles: true }));
  }

  hasField(name: string): boolean {
    return this.byName.has(name);
  }

  focusField(name: string): void {
    const control = this.byName.get(name)?.field.elements[0];
    control?.scrollIntoView({ block: "center" });
    control?.focus({ preventScroll: true });
  }

  /** Set each field's choices and error message, by the field's name. */
  annotateFields(
    options: Map<string, PickerOptions>,
    messages: Map<string, string>,
  ): void {
    for (const [name, { field, message }] of this.byName) {
      field.picker?.setOptions(options.get(name));
      message.textContent = messages.get(name) ?? "";
      field.elements[0].ariaInvalid = messages.has(name) ? "true" : null;
    }
  }

  private addField(parameter: Parameter, index: number): Field | undefined {
    const field = getFieldFactory(parameter)?.(parameter, (value) =>
      this.write(index, value),
    );
    if (!field) return;
    field.elements[0].setAttribute("aria-label", parameter.name);
    const name = createElement("code", {}, parameter.name);
    const id = `lab-message-${++messageCount}`;
    const message = createElement("div", { className: "lab-field-message", id });
    field.elements[0].setAttribute("aria-describedby", id);
    this.element.append(createElement("label", {}, name, ...field.elements), message);
    this.byName.set(parameter.name, { field, message });
    return field;
  }
}
