"""Released notebooks that import an installed fmrilabs keep working."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

_, *USES = Path(__file__).with_name("released_api.txt").read_text().splitlines()


@pytest.mark.parametrize("use", USES)
def test_name_exists_and_accepts_the_released_arguments(use):
    """`use` is a dotted name or a call, with `_` for each positional argument."""
    name, is_call, arguments = use.partition("(")
    target = pkgutil.resolve_name(name)
    if is_call:
        positional = re.findall(r"\b_\b", arguments)
        keywords = dict.fromkeys(re.findall(r"(\w+)=", arguments))
        inspect.signature(target).bind(*positional, **keywords)
