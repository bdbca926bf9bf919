"""The figure of an audit: each shortcut's score beside the honest one."""

from collections.abc import Collection, Mapping

from matplotlib.axes import Axes

from .canvas import NEUTRAL, RIGHT, WRONG, panels


def plot_shortcuts(
    scores: Mapping[str, float],
    scoring: str,
    controls: Collection[str] = (),
    sign: int = 1,
) -> Axes:
    """Draw how far each score lies from the honest one. ``sign`` is -1 for an error."""
    worst = max((k for k in scores if k not in controls), key=scores.__getitem__)
    is_optimistic = scores[worst] > scores["honest"]
    scores = {name: sign * score for name, score in scores.items()}
    honest = scores["honest"]
    finding = f"No shortcut improves the honest score of {honest:z#.3g}"
    if is_optimistic:
        finding = (
            f"The honest score is {honest:z#.3g}, and the most flattering shortcut "
            f"({worst}) gives {scores[worst]:z#.3g}"
        )
    ax = panels(finding, height=1.6 + 0.45 * len(scores))
    ax.axvline(honest, color=RIGHT, linewidth=1, linestyle=":")
    for row, (name, score) in enumerate(scores.items()):
        color = RIGHT if name == "honest" else NEUTRAL if name in controls else WRONG
        ax.plot([honest, score], [row, row], "o-", color=color, markevery=[1])
        side = 1 if score >= honest else -1
        ax.annotate(
            f"{score:z#.3g}",
            (score, row),
            xytext=(8 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
        )
    ax.margins(x=0.25)
    ax.set_yticks(range(len(scores)), list(scores))
    ax.set(xlabel=scoring.replace("_", " "), ylim=(len(scores) - 0.5, -0.5))
    return ax
