"""A notebook crops each figure to its tight bounding box, which must hold all text."""

import matplotlib.pyplot as plt
import pytest
from matplotlib.figure import Figure

from fmrilabs import draw


@pytest.mark.parametrize("name", ["title", "xlabel", "ylabel", "yticklabels"])
@pytest.mark.parametrize("word_count", [1, 30])
def test_tight_bbox_contains_all_artists(name, word_count):
    ax = draw.panels("A finding", height=2.5)
    ax.plot([0, 1], label="line")
    draw.legend_below(ax)
    if name == "yticklabels":
        ax.set_yticks([0], ["x" * word_count])
    else:
        ax.set(**{name: "label " * word_count})
    figure = ax.figure
    figure.draw_without_rendering()
    actual, expected = figure.get_tightbbox(), Figure.get_tightbbox(figure)
    plt.close(figure)
    assert (actual.min <= expected.min + 1e-6).all()
    assert (actual.max >= expected.max - 1e-6).all()
