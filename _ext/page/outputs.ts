// Show what a cell sends while it runs, in place of its stored output.

import DOMPurify from "dompurify";
import { createElement, createPreformatted } from "./dom";
import type { Message } from "./kernel";

const MAX_CHARACTERS = 100_000;
/** Laying out more lines at each update would delay Stop during endless output. */
const MAX_LINES = 1_000;
const MAX_HTML = 500_000;
const MAX_OUTPUTS = 100;
const TRUNCATION_NOTE = "[Some output is left out.]";
// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal colour codes.
const ANSI = /\x1b\[[0-9;]*[A-Za-z]/g;

interface Output {
  content: string | Record<string, string>;
  kind: string;
  displayId?: string;
  element?: HTMLElement;
}

/** As a terminal would: a carriage return starts its line again. */
function applyCarriageReturns(text: string): string {
  const overlayLine = (line: string, next: string) => next + line.slice(next.length);
  const lines = text.replace(ANSI, "").split("\n");
  if (lines.length > MAX_LINES) {
    lines.splice(MAX_LINES / 2, lines.length - MAX_LINES, TRUNCATION_NOTE);
  }
  return lines.map((line) => line.split("\r").reduce(overlayLine)).join("\n");
}

function truncateText(text: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  const retainedLength = MAX_CHARACTERS / 4;
  return `${text.slice(0, retainedLength)}\n${TRUNCATION_NOTE}\n${text.slice(-retainedLength)}`;
}

function renderOutput({ content, kind }: Output): HTMLElement {
  if (typeof content === "string") {
    const text = applyCarriageReturns(content);
    return Object.assign(createPreformatted(text, kind), { hidden: !text.trim() });
  }
  const text = truncateText(content["text/plain"] ?? "");
  for (const type of ["image/png", "image/jpeg", "image/svg+xml"]) {
    const data = content[type];
    if (!data) continue;
    const body = type.endsWith("xml")
      ? `,${encodeURIComponent(data)}`
      : `;base64,${data}`;
    return createElement("img", { src: `data:${type}${body}`, alt: text });
  }
  const html = content["text/html"];
  // A file that is offered for download costs nothing to lay out.
  const tooLong = html && html.replace(/;base64,[\w+/=]*/g, "").length > MAX_HTML;
  // scikit-learn's diagrams are unreadable without the styles that we strip.
  if (!html || tooLong || html.includes("sk-top-container")) {
    return createPreformatted(content["text/markdown"] ?? text);
  }
  const safe = DOMPurify.sanitize(html, {
    ADD_DATA_URI_TAGS: ["a"],
    FORBID_TAGS: ["style", "form"],
    RETURN_DOM_FRAGMENT: true,
  });
  return createElement("div", { className: "lab-html", tabIndex: 0 }, safe ?? "");
}

export class Outputs {
  private outputs: Output[] = [];
  private clearAtNext = false;
  private isTruncated = false;
  private timer?: number;

  constructor(private show: (elements: HTMLElement[]) => void) {}

  receiveMessage({ type, bundle }: Message): void {
    if (type === "clear_output" || this.clearAtNext) {
      this.clearAtNext = type === "clear_output" && Boolean(bundle.wait);
      if (!this.clearAtNext) [this.outputs, this.isTruncated] = [[], false];
    }
    const displayId = bundle.transient?.display_id;
    const last = this.outputs.at(-1);
    if (type === "stream" && last && last.kind === bundle.name) {
      last.content = truncateText(`${last.content}${bundle.text}`);
      last.element = undefined;
    } else if (type === "stream") {
      this.addOutput({
        kind: `${bundle.name}`,
        content: truncateText(`${bundle.text}`),
      });
    } else if (type === "execute_error") {
      const content = truncateText(bundle.traceback?.join("\n") ?? "");
      this.addOutput({ kind: "traceback", content });
    } else if (type === "update_display_data") {
      for (const output of this.outputs.filter((o) => o.displayId === displayId)) {
        Object.assign(output, { content: bundle.data, element: undefined });
      }
    } else if (bundle.data) {
      this.addOutput({ kind: "display", content: bundle.data, displayId });
    }
    // Drawing a few times a second keeps a flood from freezing the tab.
    this.timer ??= window.setTimeout(() => this.renderOutputs(), 60);
  }

  renderOutputs(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const elements = this.outputs.map((output) => {
      output.element ??= renderOutput(output);
      return output.element;
    });
    this.show(
      this.isTruncated ? [createPreformatted(TRUNCATION_NOTE), ...elements] : elements,
    );
  }

  private addOutput(output: Output): void {
    if (this.outputs.push(output) <= MAX_OUTPUTS) return;
    this.outputs.shift();
    this.isTruncated = true;
  }
}
