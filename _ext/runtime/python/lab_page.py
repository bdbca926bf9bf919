"""The Python side of a lab page.

One rule decides what runs. A cell starts from the state that a fresh run of the cells
before it would leave: those of the opening, and of its own section. If Python has run
anything else, it goes back to the last intact checkpoint of that sequence.
"""

import builtins
import json
import os
import re
import shutil
import warnings
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from checkpoints import Checkpoint, Names, reset_libraries
from library_changes import mutates_library
from warmup import warm_up

# Going back leaves the global generators unseeded, so a cell that seeds one runs again.
SEEDS = re.compile(r"\b(seed|set_state|setstate)\(")


@dataclass
class Step:
    """A cell that has run."""

    source: str
    before: Checkpoint | None
    succeeded: bool = False
    mutated_library: bool = False


class Session:
    """What has run in this Python, and the checkpoints to restore."""

    def __init__(self, names: Names, directory: Path) -> None:
        self.names, self.initial, self.directory = names, dict(names), directory
        self.steps: list[Step] = []

    def prepare_cell(self, previous_sources: list[str]) -> int | None:
        """Undo all but a run of the first few of these cells, and return their count.

        None means that only a new Python will do.
        """
        retained_count = 0
        for step, source in zip(self.steps, previous_sources, strict=False):
            if step.source != source or not step.succeeded:
                break
            retained_count += 1
        if self.steps and retained_count == len(self.steps):
            return retained_count
        while retained_count and not (
            (before := self.steps[retained_count].before) and before.is_intact()
        ):
            retained_count -= 1
        if any(step.mutated_library for step in self.steps[retained_count:]):
            return None
        self._restore_checkpoint(
            self.steps[retained_count].before if retained_count else None
        )
        del self.steps[retained_count:]
        return retained_count

    def begin_cell(self, source: str, with_checkpoint: bool = True) -> None:
        seeded = any(SEEDS.search(step.source) for step in self.steps)
        added = {
            name: value
            for name, value in self.names.items()
            if name not in self.initial or value is not self.initial[name]
        }
        before = Checkpoint.capture(added) if with_checkpoint and not seeded else None
        self.steps.append(Step(source, before))

    def end_cell(self, succeeded: bool) -> None:
        step = self.steps[-1]
        step.succeeded = succeeded
        step.mutated_library = mutates_library(step.source, self.names)

    def _restore_checkpoint(self, checkpoint: Checkpoint | None) -> None:
        self.names.clear()
        self.names.update(self.initial | (checkpoint.names if checkpoint else {}))
        reset_libraries(checkpoint.style if checkpoint else None)
        if not checkpoint:
            os.chdir(self.directory.parent)
            shutil.rmtree(self.directory, ignore_errors=True)
            self.directory.mkdir()
            os.chdir(self.directory)


def _refuse_input(*_: object) -> str:
    raise RuntimeError("input() cannot ask on this page. Write the value in the code.")


def start_session() -> None:
    shell = import_module("pyodide_kernel").ipython_shell
    # The kernel sets `input` before each cell, and here it would return None.
    shell.events.register(
        "pre_run_cell", lambda _: setattr(builtins, "input", _refuse_input)
    )
    # A text bar works here, without widgets or threads.
    warnings.filterwarnings("ignore", "IProgress not found|tqdm:disabling monitor")
    # IPython's history would show a cell the code and results of other sections.
    del shell.user_ns["In"], shell.user_ns["Out"]
    session = Session(shell.user_ns, Path.home() / "lab")
    CALLS.update(
        prepare_cell=session.prepare_cell,
        begin_cell=session.begin_cell,
        end_cell=session.end_cell,
    )


def list_columns(participants_file: str, features_file: str) -> Names:
    try:
        suggestions = import_module("fmrilabs.worksheet.suggestions")
        return suggestions.list_columns(participants_file, features_file)
    except Exception:  # An exception here would end the kernel. A run will report it.
        return {}


CALLS: Names = {
    "start_session": start_session,
    "warm_up": warm_up,
    "list_columns": list_columns,
}


def handle_call(name: str, arguments_json: str) -> str:
    """The page's entry point: JSON arguments, and a JSON result."""
    return json.dumps(CALLS[name](*json.loads(arguments_json)))
