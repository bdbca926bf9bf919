// Run the cells that the reader asks for, one at a time. lab_page.py states the rule.

import type { Cell, Inputs } from "./cell";
import type { Files } from "./files";
import { Kernel, KernelLost } from "./kernel";
import type { Lab } from "./lab";
import { stripLiterals } from "./parameters";
import {
  showFailure,
  showFieldProblem,
  showKernelLost,
  showProgress,
} from "./run_status";
import { READY_MESSAGE, setStatus } from "./status";
import { type Columns, type FieldProblem, Worksheet } from "./worksheet";

/** A cell to run, with the code as it was at the click: never what is half typed. */
interface Request extends Inputs {
  target: Cell;
}

export class Runner {
  private kernel?: Kernel;
  /** The code that this kernel has run. */
  private history: { cell: Cell; source: string }[] = [];
  private queue: Request[] = [];
  private running?: Cell;
  /** The errors of the latest run. */
  private failures: { cell: Cell; outOfMemory: boolean; problem?: FieldProblem }[] = [];
  private takesCheckpoints = true;
  private activity = "";
  private queueDone?: Promise<void>;
  private worksheet: Worksheet;

  constructor(
    private lab: Lab,
    private cells: Cell[],
    private files: Files,
  ) {
    this.worksheet = new Worksheet(cells, files, (names) => this.readColumns(names));
  }

  runCells(targets: Cell[]): void {
    const problem = this.worksheet.checkRun(targets);
    if (problem) {
      showFieldProblem(problem);
      problem.cell.fields.focusField(problem.field);
      return;
    }
    this.removeRequests(({ target }) => targets.includes(target));
    this.queue.push(...targets.map((target) => ({ target, ...target.inputs })));
    this.showStates();
    if (!this.activity) this.queueDone = this.processQueue();
    else if (this.running) {
      const hint = "Your next run waits for it. If it does not end, press Stop";
      this.setActivity(`Running cell ${this.running.number}. ${hint}`);
    }
  }

  async stopRun(): Promise<void> {
    if (this.activity) this.kernel?.terminate("stopped");
    await this.queueDone;
  }

  /** End the run, and replace a Python that has run anything. */
  async restartKernel(): Promise<void> {
    if (this.activity || this.history.length) {
      this.kernel?.terminate("stopped");
      await this.queueDone;
      void this.preloadKernel();
    }
    this.failures = [];
    setStatus(READY_MESSAGE);
  }

  /** Undo what a cell's edits did. Code that the reader wrote may have done anything. */
  discardCellEffects(cell: Cell): void {
    this.removeRequests(({ target }) => target.chain.includes(cell));
    const publishedCode = stripLiterals(cell.original.source);
    const executions = this.history.filter((entry) => entry.cell === cell);
    if (executions.every(({ source }) => stripLiterals(source) === publishedCode))
      return;
    this.kernel?.terminate("replaced");
    if (!this.activity) void this.preloadKernel();
  }

  /** Clear the report of an error that the page no longer shows. */
  refreshFailureStatus(): void {
    if (this.failures.length && !this.activity) this.showFailureOr(READY_MESSAGE);
  }

  /** Start Python and import the lab's libraries, until the reader asks for a run. */
  async preloadKernel(): Promise<void> {
    if (this.kernel && !this.kernel.lost) return;
    try {
      await this.ensureKernel().warmUp(() => !this.activity && !this.history.length);
    } catch {
      // Nobody is waiting yet: the first run tries again, and reports.
    }
  }

  /** Ask the worksheet's reader for the files' columns, unless a run is under way. */
  private async readColumns(fileFields: string[]): Promise<Columns | undefined> {
    try {
      const kernel = this.ensureKernel();
      await kernel.ready;
      if (this.activity) return;
      // After a run, the files are in the working directory already.
      if (!this.history.length) {
        await kernel.callPage("prepare_cell", []);
        for (const file of this.files.contents) await kernel.writeFile(...file);
      }
      if (!this.activity) return await kernel.callPage("list_columns", ...fileFields);
    } catch (error) {
      // The next run starts another kernel, and reports its failure.
      if (!(error instanceof KernelLost)) throw error;
    }
  }

  private ensureKernel(): Kernel {
    if (!this.kernel || this.kernel.lost) {
      this.kernel = new Kernel(this.lab, () => this.setActivity(this.activity));
      this.history = [];
    }
    return this.kernel;
  }

  private removeRequests(predicate: (request: Request) => boolean): void {
    this.queue = this.queue.filter((request) => !predicate(request));
    this.showStates();
  }

  private showStates(): void {
    for (const cell of this.cells) {
      const isQueued = this.queue.some(({ target }) => target === cell);
      cell.state = cell === this.running ? "running" : isQueued ? "waiting" : "idle";
    }
  }

  private setActivity(activity: string): void {
    this.activity = activity;
    const { kernel } = this;
    if (activity && kernel)
      showProgress(activity, kernel, () => kernel.terminate("replaced"));
  }

  private async processQueue(): Promise<void> {
    this.failures = [];
    let lost: KernelLost | undefined;
    while (this.queue.length && !lost) {
      try {
        await this.runNextCell();
      } catch (error) {
        if (!(error instanceof KernelLost)) throw error;
        if (error.reason !== "replaced") lost = error;
      } finally {
        this.running = undefined;
      }
    }
    this.finishRun(lost);
  }

  private finishRun(lost?: KernelLost): void {
    const unfinished = this.queue.map(({ target }) => target);
    this.activity = "";
    this.removeRequests(() => true);
    if (lost) {
      this.failures = [];
      void showKernelLost(lost, this.lab, () => this.runCells(unfinished));
      return;
    }
    this.showFailureOr("Finished");
    const problem = this.failures[0]?.problem;
    problem?.cell.fields.focusField(problem.field);
    this.worksheet.scheduleUpdate();
  }

  private showFailureOr(successMessage: string): void {
    this.failures = this.failures.filter(({ cell }) => cell.failed);
    const [first] = this.failures;
    if (first?.problem) showFieldProblem(first.problem);
    else if (first) showFailure(first.cell, first.outOfMemory);
    else setStatus(successMessage);
  }

  /** Run the next cell that the first request needs. */
  private async runNextCell(): Promise<void> {
    const kernel = this.ensureKernel();
    this.setActivity(
      this.history.length ? this.activity || "Running" : "Starting Python",
    );
    await kernel.ready;
    const [request] = this.queue;
    if (!request) return;
    const retainedCount = await kernel.callPage<number | null>(
      "prepare_cell",
      request.sources.slice(0, -1),
    );
    if (retainedCount === null) return kernel.terminate("replaced");
    // Going back to the very start empties the working directory.
    if (!retainedCount)
      for (const file of this.files.contents) await kernel.writeFile(...file);
    if (request === this.queue[0]) await this.runCell(kernel, request, retainedCount);
  }

  private async runCell(
    kernel: Kernel,
    request: Request,
    chainIndex: number,
  ): Promise<void> {
    const cell = request.target.chain[chainIndex] as Cell;
    const sources = request.sources.slice(0, chainIndex + 1);
    const source = sources[chainIndex] as string;
    this.history.push({ cell, source });
    this.running = cell;
    this.showStates();
    this.setActivity(`Running cell ${cell.number} of ${this.cells.length}`);
    await this.beginCell(kernel, source);
    const result = await cell.execute(kernel, { sources, files: request.files });
    const { status, ename = "" } = result;
    const failed = status !== "ok";
    // WebAssembly never gives memory back.
    const outOfMemory = ename.includes("MemoryError");
    if (failed) {
      const problem = this.worksheet.handleFailure(cell, result);
      this.failures.push({ cell, outOfMemory, problem });
    }
    // An error ends what follows from this code. Other sections go on.
    const isDependent = (other: Request) =>
      other.target.chain.includes(cell) &&
      sources.every((s, i) => s === other.sources[i]);
    this.removeRequests((other) =>
      failed ? isDependent(other) : other === request && cell === other.target,
    );
    if (outOfMemory) kernel.terminate("replaced");
    else await kernel.callPage("end_cell", !failed);
  }

  /** Reading deeply nested objects can overflow the browser's stack. Then do without. */
  private async beginCell(kernel: Kernel, source: string): Promise<void> {
    try {
      await kernel.callPage("begin_cell", source, this.takesCheckpoints);
    } catch (error) {
      if (kernel.lost?.reason !== "crash" || !this.takesCheckpoints) throw error;
      this.takesCheckpoints = false;
      throw new KernelLost("replaced");
    }
  }
}
