import subprocess

import pytest
from sphinx.errors import ConfigError

from book import ROOT
from livebook.repository import NOTEBOOK_BRANCH, get_colab_url

FORK = "https://colab.research.google.com/github/a-fork/my.labs/blob/colab"


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://github.com/a-fork/my.labs", FORK),
        ("https://name:secret@github.com/a-fork/my.labs.git", FORK),
        ("git@github.com:a-fork/my.labs.git", FORK),
        ("ssh://git@github.com/a-fork/my.labs/", FORK),
        ("https://www.github.com/a-fork/my.labs", FORK),
        ("https://GitHub.com/a-fork/my.labs", FORK),
        ("ssh://git@ssh.github.com:443/a-fork/my.labs.git", FORK),
        ("https://gist.github.com/a-fork/my.labs", None),
        ("https://notgithub.com/a-fork/my.labs", None),
        ("../another-folder", None),
    ],
)
def test_colab_url_defaults_to_git_remote(tmp_path, remote, expected):
    for step in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", "-C", tmp_path, *step], check=True)
    assert get_colab_url("", tmp_path) == expected
    assert "/other/name/" in get_colab_url("https://github.com/other/name", tmp_path)


def test_colab_url_is_empty_without_repository(tmp_path):
    assert get_colab_url("", tmp_path) is None


def test_unsupported_repository_url_raises(tmp_path):
    with pytest.raises(ConfigError, match="only GitHub"):
        get_colab_url("https://example.org/a/b", tmp_path)


def test_workflow_branch_matches_colab_url():
    workflow = (ROOT / ".github/workflows/book.yml").read_text(encoding="utf-8")
    assert f"--branch {NOTEBOOK_BRANCH} " in workflow
