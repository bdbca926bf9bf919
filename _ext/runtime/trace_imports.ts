// At build time, in Node: note which files each stage of a visit reads.

import * as fs from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative, resolve, sep } from "node:path";
import type { PyodideInterface } from "pyodide";
import { startPython } from "./python";

const [root = "", reportPath = ""] = process.argv.slice(2);

function startTracedPython(onOpen: (path: string) => void): Promise<PyodideInterface> {
  const sizes = new Map<string, number>();
  for (const entry of fs.readdirSync(root, { recursive: true, withFileTypes: true })) {
    const file = join(entry.parentPath, entry.name);
    const path = `/${relative(root, file).replaceAll(sep, "/")}`;
    if (entry.isFile()) sizes.set(path, fs.statSync(file).size);
  }
  const readFile = (path: string) => {
    onOpen(path);
    return new Uint8Array(fs.readFileSync(join(root, path)));
  };
  const { loadPyodide } = createRequire(resolve("package.json"))("pyodide");
  const stdLibURL = join(dirname(reportPath), "empty.zip");
  fs.writeFileSync(stdLibURL, "");
  const lockFileURL = join(root, "core/pyodide-lock.json");
  return startPython(loadPyodide, { sizes, readFile }, { stdLibURL, lockFileURL });
}

function exportFile(python: PyodideInterface, path: string): string {
  fs.mkdirSync(dirname(join(root, path)), { recursive: true });
  fs.writeFileSync(join(root, path), python.FS.readFile(path));
  return path;
}

async function traceImports(): Promise<void> {
  // The wheel's list is out of date, so Matplotlib would read every font on each visit.
  const scanner = await startTracedPython(() => {});
  scanner.runPython("import matplotlib.font_manager");
  exportFile(scanner, `${scanner.runPython("matplotlib.__path__[0]")}/fontlist.json`);

  const opened: string[] = [];
  const python = await startTracedPython((path) => opened.push(path));
  const importTrace = python.pyimport("import_trace");
  const stages: Record<string, string[]> = {};
  const inspected = new Set<string>();
  for (const stage of importTrace.STAGES) {
    for (const path of await importTrace.run_stage(stage)) inspected.add(path);
    stages[stage] = opened.splice(0);
  }
  for (const [stage, paths] of Object.entries(stages)) {
    stages[stage] = paths.flatMap((path) => {
      if (!path.endsWith(".py")) return path;
      const compiled = exportFile(python, importTrace.compile_module(path));
      return inspected.has(path) ? [path, compiled] : compiled;
    });
  }
  fs.writeFileSync(reportPath, JSON.stringify(stages));
}

traceImports().catch((error) => {
  console.error(String(error));
  process.exit(1);
});
