"""Warm up libraries while the page is idle: a library is slowest on its first use."""

from importlib import import_module
from io import BytesIO


def _draw_figure() -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    figure.suptitle("A finding", weight="bold")
    ax = figure.subplots()
    ax.plot([0, 1], "--", label="line")
    ax.scatter([0, 1], [1, 0], label="points")
    ax.legend()
    figure.savefig(BytesIO(), bbox_inches="tight")


def _fit_model() -> None:
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    GridSearchCV(SVC(), {"C": [1, 10]}).fit([[0], [1]] * 5, [0, 1] * 5)


WARMUP_FUNCTIONS = {
    "matplotlib.pyplot": _draw_figure,
    "sklearn.model_selection": _fit_model,
}


def warm_up(module: str) -> None:
    """Import a module and try it out, leaving no name behind."""
    import_module(module)
    if module in WARMUP_FUNCTIONS:
        WARMUP_FUNCTIONS[module]()
