// Start Python on a file system whose files are fetched when they are first opened.

import type { loadPyodide, PyodideInterface } from "pyodide";

type Options = NonNullable<Parameters<typeof loadPyodide>[0]>;
// biome-ignore lint/suspicious/noExplicitAny: Emscripten's internals have no types.
type Emscripten = any;

export interface Files {
  sizes: Map<string, number>;
  readFile(path: string): Uint8Array;
}

const REGULAR_FILE = 0o100666;
const EIO = 29;

function mountFiles(FS: Emscripten, files: Files): void {
  const directories = new Map<string, Emscripten>();
  for (const [path, size] of files.sizes) {
    const slash = path.lastIndexOf("/");
    const directory = path.slice(0, slash);
    if (!directories.has(directory)) {
      FS.mkdirTree(directory);
      directories.set(directory, FS.lookupPath(directory).node);
    }
    const parent = directories.get(directory);
    const file = parent.node_ops.mknod(parent, path.slice(slash + 1), REGULAR_FILE, 0);
    file.usedBytes = size;
    file.stream_ops = {
      ...file.stream_ops,
      open() {
        try {
          if (file.usedBytes) file.contents ??= files.readFile(path);
        } catch {
          throw new FS.ErrnoError(EIO);
        }
      },
    };
  }
}

/** Link one compiled module. Pyodide itself would link all of a library's at once. */
function createLinker(pyodide: Emscripten, files: Files): (path: string) => void {
  const libraries = [...files.sizes.keys()].filter((path) => path.endsWith(".so"));
  const resolveLibrary = (name: string) =>
    libraries.find((path) => path.endsWith(`/${name}`)) ?? name;
  const fs = {
    findObject: (name: string) => pyodide.FS.findObject(resolveLibrary(name)),
    readFile: (name: string) => pyodide.FS.readFile(resolveLibrary(name)),
  };
  const flags = { nodelete: true, allowUndefined: true, global: false, fs };
  return (path) => void pyodide._module.loadDynamicLibrary(path, flags, {});
}

export async function startPython(
  load: typeof loadPyodide,
  files: Files,
  options: Options,
): Promise<PyodideInterface> {
  const pyodide = await load({
    ...options,
    fsInit: async (FS) => mountFiles(FS, files),
  });
  pyodide.registerJsModule("linker", { link: createLinker(pyodide, files) });
  pyodide.pyimport("lean_kernel").start_kernel();
  return pyodide;
}
