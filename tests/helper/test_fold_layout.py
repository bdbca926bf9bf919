"""`fold_layout` marks exactly the test rows that leak."""

from matplotlib.colors import to_hex

from fmrilabs import draw
from fmrilabs.draw.folds import TRAINING, fold_layout


def test_fold_layout_colors_rows_by_role():
    ax = draw.panels("Folds")
    splits = [([0, 4], [1, 2]), ([2, 3], [0, 1])]
    fold_layout(ax, iter(splits), ["a", "a", "b", "b", "c"])
    pixel_colors = [
        [to_hex(pixel).upper() for pixel in row] for row in ax.images[0].get_array()
    ]
    unused = "#FFFFFF"
    assert pixel_colors == [
        [TRAINING, draw.WRONG, draw.RIGHT, unused, TRAINING],
        [draw.RIGHT, draw.RIGHT, TRAINING, TRAINING, unused],
    ]
