"""A standalone notebook includes a data set only if its lab imports it."""

import base64
import io
import re
import zipfile

import pytest

from book import LABS
from livebook.standalone import build_standalone


@pytest.mark.parametrize("lab", LABS)
def test_notebook_includes_only_its_own_data(lab):
    [encoded] = re.findall(r'b64decode\(\\"([\w+/=]+)', build_standalone(LABS[lab]))
    names = zipfile.ZipFile(io.BytesIO(base64.b64decode(encoded))).namelist()
    datasets = [name.split("/")[1] for name in names if name.endswith(".npz")]
    assert datasets == {"39d": ["haxby"], "39f": ["pain"]}.get(lab, [])
    assert all(f"fmrilabs/{dataset}/LICENSE.txt" in names for dataset in datasets)
