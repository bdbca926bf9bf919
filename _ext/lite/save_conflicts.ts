// When two tabs change one file, keep both versions and ask nothing.
//
// The app would open a dialog in mid-sentence, in which the next Space overwrites the
// other tab's work. It then pauses autosave for ten times as long as the dialog was up.

import { showNotification } from "./notifications";

// The parts of JupyterLab's interfaces that we use.
interface Signal {
  connect(listener: () => void): void;
}

interface File {
  name: string;
  path: string;
  type: string;
  format: string;
  last_modified: string;
}

interface Context {
  path: string;
  contentsModel: File | null;
  model: {
    dirty: boolean;
    contentChanged: Signal;
    toJSON(): unknown;
    toString(): string;
  };
  save(): Promise<void>;
}

interface Contents {
  get(path: string, options: { content: false }): Promise<File>;
  save(path: string, file: object): Promise<File>;
  fileChanged: { emit(change: object): void };
}

export interface App {
  serviceManager: { contents: Contents };
  shell: {
    currentWidget: { context?: Context } | null;
    currentChanged: Signal;
  };
}

const findFile = (contents: Contents, path: string) =>
  contents.get(path, { content: false }).catch(() => undefined);

/** The path itself if no file has it, else "name (2).ipynb" and so on. */
async function findUnusedPath(contents: Contents, path: string): Promise<string> {
  let candidate = path;
  for (let number = 2; await findFile(contents, candidate); number++) {
    candidate = path.replace(/( \(\d+\))?(\.[^./]*)?$/, ` (${number})$2`);
  }
  return candidate;
}

/** The heading and the address do not follow, and a reload would open the old file. */
function showNewName(oldPath: string, file: File): void {
  const heading = document.querySelector("#jp-title h1");
  if (heading) heading.textContent = file.name.replace(/\.ipynb$/, "");
  const address = new URL(location.href);
  if (address.searchParams.get("path") === oldPath) {
    address.searchParams.set("path", file.path);
    history.replaceState(history.state, "", address);
  }
}

/** Give a document a file of its own, if its file changed since it last saw it. */
async function saveConflictCopy(contents: Contents, context: Context): Promise<void> {
  const { path, contentsModel: known, model } = context;
  const stored = await findFile(contents, path);
  if (!known || stored?.last_modified === known.last_modified) return;

  const { type, format } = known;
  const content = format === "json" ? model.toJSON() : model.toString();
  const copy = await contents.save(await findUnusedPath(contents, path), {
    type,
    format,
    content,
  });
  // The document and its kernel follow this signal. The other version stays put.
  contents.fileChanged.emit({ type: "rename", oldValue: { path }, newValue: copy });
  showNewName(path, copy);
  const change = stored ? "changed" : "renamed or deleted";
  showNotification(
    "saving",
    `“${path}” was ${change} outside this tab. Nothing is lost: this tab’s version ` +
      `is now saved as “${copy.path}”, in JupyterLite’s list of files.`,
  );
}

function wrapSave(contents: Contents, context: Context): void {
  const { model } = context;
  const save = context.save.bind(context);
  let changeCount = 0;
  model.contentChanged.connect(() => changeCount++);

  const saveWithoutOverwriting = async () => {
    await saveConflictCopy(contents, context);
    const saved = changeCount;
    await save();
    // The app marks the file as saved even if keys were pressed meanwhile.
    if (changeCount !== saved) model.dirty = true;
  };
  // Tabs are serialized too, except at a plain-http address, which has no locks.
  const saveWithLock = async () =>
    navigator.locks?.request("fmrilabs-save", saveWithoutOverwriting) ??
    saveWithoutOverwriting();
  let last = Promise.resolve();
  context.save = () => {
    last = last.then(saveWithLock, saveWithLock);
    return last;
  };
}

export function handleSaveConflicts({ serviceManager, shell }: App): void {
  const wrappedContexts = new WeakSet<Context>();
  const wrapCurrentDocument = () => {
    const context = shell.currentWidget?.context;
    if (!context || wrappedContexts.has(context)) return;
    wrappedContexts.add(context);
    wrapSave(serviceManager.contents, context);
  };
  shell.currentChanged.connect(wrapCurrentDocument);
  wrapCurrentDocument();
}
