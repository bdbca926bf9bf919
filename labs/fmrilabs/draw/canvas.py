"""The book's colours, and the empty figure on which every drawing starts."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

# Okabe and Ito's palette, which colour-blind readers can tell apart.
WRONG = "#D55E00"
RIGHT = "#0072B2"
TRUTH = "#000000"
NEUTRAL = "#777777"

STYLE = Path(__file__).with_name("book.mplstyle")


class DescribedFigure(Figure):
    """A figure whose text form, which becomes its alt text, states its finding."""

    def __repr__(self) -> str:
        parts = [self.get_suptitle(), *map(_describe_axes, self.axes)]
        sentences = [" ".join(part.split()) for part in dict.fromkeys(parts) if part]
        return "Figure: " + ". ".join(sentences) + "."

    def get_tightbbox(self, renderer: Any = None, **options: Any) -> Bbox:
        """The whole figure, and any title, label or legend that overflows it.

        Notebooks crop each figure to this box. Constrained layout has fitted the
        axes inside the figure already, so they are not measured again.
        """
        if not self.get_constrained_layout():
            return super().get_tightbbox(renderer, **options)
        texts = list(self.texts)
        for ax in self.axes:  # The layout ignores the length of these.
            texts += [ax.title, ax.xaxis.label, ax.yaxis.label]
        artists = [*(text for text in texts if text.get_text()), *self.legends]
        boxes = [artist.get_window_extent(renderer) for artist in artists]
        return Bbox.union([self.bbox, *boxes]).transformed(
            self.dpi_scale_trans.inverted()
        )


def _describe_axes(ax: Axes) -> str:
    labels = " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()]))
    return ": ".join(filter(None, [ax.get_title(), labels]))


def panels(
    finding: str, columns: int = 1, rows: int = 1, height: float = 3.6, **options: Any
) -> Any:
    """Start a figure titled with its finding, and return its axes.

    Further options go to ``matplotlib.pyplot.subplots``.
    """
    plt.style.use(STYLE)
    width = 7 if columns == 1 else 8.5
    figure, axes = plt.subplots(
        rows,
        columns,
        figsize=(width, height),
        layout="constrained",
        FigureClass=DescribedFigure,
        **options,
    )
    figure.suptitle(textwrap.fill(finding, int(8.5 * width)))
    return axes


def mark_truth(ax: Axes, value: float, name: str = "") -> None:
    """Draw a dashed vertical line at ``value``, with ``name`` above it."""
    ax.axvline(value, color=TRUTH, linestyle="--", linewidth=1.2)
    ax.text(
        value, 1, name, transform=ax.get_xaxis_transform(), ha="center", va="bottom"
    )


def legend_below(ax: Axes, columns: int = 4) -> None:
    """Put the legend of ``ax`` under the whole figure, where it covers no data."""
    handles, labels = ax.get_legend_handles_labels()
    ax.figure.legend(handles, labels, loc="outside lower center", ncols=columns)
