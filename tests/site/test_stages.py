"""Which packs the browser fetches before it runs a cell."""

import re

import pytest

from livebook.runtime import STAGES


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from fmrilabs import draw", set()),
        ("from fmrilabs import draw, compare", {"models"}),
        ("from fmrilabs import (\n    draw,\n    permutation_test,\n)", {"models"}),
        ("from fmrilabs import draw\n# compare the two", set()),
        ("result.table", {"tables"}),
        ("result.by(site)", {"tables"}),
        ("from fmrilabs.worksheet import anything", {"tables"}),
        ("from fmrilabs import haxby", {"haxby"}),
        ("from fmrilabs import draw, pain", {"pain"}),
        ("y = table['pain']", set()),
    ],
)
def test_cell_triggers_only_required_stages(code, expected):
    later = list(STAGES)[2:]
    assert {name for name in later if re.search(STAGES[name].trigger, code)} == expected
