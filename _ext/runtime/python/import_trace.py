"""The stages of a typical visit, run at build time to trace the files that each reads.

Only speed depends on them: a file that they miss is fetched when it is opened.
"""

import linecache
import py_compile
from importlib import import_module
from typing import NamedTuple


class Stage(NamedTuple):
    # A cell that matches this JavaScript pattern waits for the stage's packs.
    trigger: str = ""
    # The stage holds the files that this code is the first to read,
    code: str = ""
    # and the files of fmrilabs that match this pattern. A later stage has first pick.
    helper: str = ""


KERNEL = "import lab_page; lab_page.mutates_library('print(1)', {})"

FIGURES = r"""
import base64, importlib.readers, io, statistics, tempfile, zipfile
import matplotlib.pyplot as plt
import numpy as np
import numpy.typing

zipfile.ZipFile(io.BytesIO(), "w").close()
"".encode("cp437"), "".encode("unicode_escape")
x = np.random.default_rng(0).random(9)
np.polynomial.Polynomial.fit(x, x, 2), np.median(x), np.fft.rfft(x)
figure, (left, right) = plt.subplots(1, 2, layout="constrained")
figure.suptitle("A finding", weight="bold")
left.loglog(x, label=r"$\sigma^2 + r$")
left.legend()
figure.colorbar(right.imshow(np.outer(x, x)))
plt.show()
"""

MODELS = """
import scipy.linalg, scipy.ndimage, scipy.signal, scipy.stats, threadpoolctl, tqdm
from sklearn import (
    calibration, datasets, decomposition, dummy, feature_extraction,
    feature_selection, frozen, impute, kernel_ridge, linear_model, metrics,
    model_selection, neighbors, pipeline, preprocessing, svm,
)

list(tqdm.tqdm(range(2), delay=9, disable=True))
model_selection.cross_val_score(svm.SVC(), np.eye(10), [0, 1] * 5)
repr(svm.SVC())
"""

TABLES = r"""
import difflib, io, pandas

table = pandas.read_csv(io.BytesIO(b"a,b\n1,2"), encoding="utf-8-sig")
table.describe().to_string(), table.join(table.add_prefix("c"), "a").to_csv()
table.groupby("a").value_counts().unstack()
"""

ENCODINGS = """
import charset_normalizer

charset_normalizer.from_bytes("âge;Zürich".encode("cp1252")).best()
"""

SPREADSHEETS = """
import io, pandas, xlrd

workbook = io.BytesIO()
pandas.DataFrame({"a": [1]}).to_excel(workbook, engine="openpyxl")
pandas.read_excel(workbook)
"""

# Python starts on the first stage, and the second is always fetched ahead.
STAGES = {
    "kernel": Stage(code=KERNEL),
    "figures": Stage(
        trigger=r"\b(numpy|matplotlib|fmrilabs|sklearn|scipy|pandas)\b",
        code=FIGURES,
        helper="*",
    ),
    "models": Stage(
        trigger=r"\b(sklearn|scipy)\b|from fmrilabs import (\([^)]*|.*)"
        r"\b(evaluate|permutation_test|audit|compare)\b",
        code=MODELS,
    ),
    "tables": Stage(trigger=r"\b(pandas|worksheet)\b|\.table\b|\.by\(", code=TABLES),
    "encodings": Stage(trigger=r"\bcharset_normalizer\b", code=ENCODINGS),
    "spreadsheets": Stage(trigger=r"\b(openpyxl|xlrd|read_excel)\b", code=SPREADSHEETS),
    "haxby": Stage(trigger=r"\bhaxby\b", helper="haxby/*"),
    "pain": Stage(trigger=r"fmrilabs(\.| import .*)\bpain\b", helper="pain/*"),
}


async def run_stage(stage: str) -> list[str]:
    """Run a stage in the kernel, and return the modules whose source it looked at."""
    linecache.clearcache()
    kernel = import_module("pyodide_kernel").kernel_instance
    result = await kernel.run(STAGES[stage].code)
    if result["status"] != "ok":
        raise RuntimeError("\n".join(result["traceback"]))
    return [path for path, entry in linecache.cache.items() if len(entry) > 1]


def compile_module(path: str) -> str | None:
    """Compile a module so that importing it never needs its source."""
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    return py_compile.compile(path, doraise=True, invalidation_mode=unchecked)
