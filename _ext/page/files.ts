// The reader's own files. They may be participants' data: only memory ever holds them.

import { createButton, createElement, getElement } from "./dom";
import { setStatus } from "./status";

/** Python holds a second copy, and a parsed table takes several times its size. */
const MAX_BYTES = 100e6;

const formatSize = (bytes: number) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

/** macOS spells "é" in two characters, and a keyboard in one. */
const getFileName = (file: File) => file.name.normalize();

/** Dispatches "change" when a file is added, replaced or removed. */
export class Files extends EventTarget {
  readonly contents = new Map<string, Uint8Array>();
  /** Differs for each set of files that the page has had, and is 0 for none. */
  version = 0;
  private changeCount = 0;
  private absentNotice = createElement("p", { id: "lab-absent-files", hidden: true });

  constructor(private onChange: () => Promise<void>) {
    super();
    getElement("lab-files").before(this.absentNotice);
  }

  /** Name the files that the fields refer to, and that a reload has discarded. */
  showAbsentFiles(names: string[]): void {
    this.absentNotice.hidden = !names.length;
    this.absentNotice.textContent =
      names.length > 0
        ? `This page never stores files. Press Add files, and add ${names.join(", ")}.`
        : "";
  }

  /** Returns what to tell the reader. */
  async addFiles(files: File[]): Promise<string> {
    const sizes = new Map(
      [...this.contents].map(([name, { length }]) => [name, length]),
    );
    for (const file of files) sizes.set(getFileName(file), file.size);
    const total = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
    const names = files.map(({ name }) => name).join(", ");
    if (total > MAX_BYTES) {
      return (
        `Not added: ${names}. Your files would take ${formatSize(total)}, and the page holds ` +
        `${formatSize(MAX_BYTES)}. Download the notebook, and run it on your own machine.`
      );
    }
    const readFile = async (file: File) =>
      [getFileName(file), new Uint8Array(await file.arrayBuffer())] as const;
    const added = await Promise.all(files.map(readFile)).catch(() => undefined);
    if (!added) return `Not added: ${names}. The browser could not read that.`;
    const replaced = files.map(getFileName).filter((name) => this.contents.has(name));
    for (const [name, content] of added) this.contents.set(name, content);
    await this.notifyChange();
    const note = replaced.length
      ? ` This replaced the earlier ${replaced.join(", ")}.`
      : "";
    return `Added ${names}.${note} Your files stay in this tab, and are never sent or stored.`;
  }

  private notifyChange(): Promise<void> {
    this.version = this.contents.size && ++this.changeCount;
    const panel = getElement("lab-files");
    panel.hidden = !this.contents.size;
    const entries = [...this.contents].map(([name, { length }]) => {
      const remove = createButton("Remove", `Remove ${name}`, () => {
        this.contents.delete(name);
        getElement("lab-add-files").focus();
        void this.notifyChange();
      });
      return createElement(
        "li",
        {},
        createElement("code", {}, name),
        ` ${formatSize(length)} `,
        remove,
      );
    });
    panel.lastElementChild?.replaceChildren(...entries);
    this.dispatchEvent(new Event("change"));
    return this.onChange();
  }
}

export function connectFileInput(files: Files): void {
  const input = getElement<HTMLInputElement>("lab-file-input");
  getElement("lab-add-files").onclick = () => input.click();
  const addFiles = async (fileList?: FileList | null) => {
    if (fileList?.length) setStatus(await files.addFiles([...fileList]));
  };
  input.onchange = () => {
    void addFiles(input.files);
    // So that choosing a file again, to replace it, counts as a change.
    input.value = "";
  };
  // An editor would take a dropped file in as code, and code is stored.
  const handleDrag = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.type === "drop") void addFiles(event.dataTransfer.files);
  };
  addEventListener("dragover", handleDrag, { capture: true });
  addEventListener("drop", handleDrag, { capture: true });
}
