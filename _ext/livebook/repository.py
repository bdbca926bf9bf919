"""Find the address at which Colab can open a published lab."""

import re
import subprocess
from pathlib import Path

from sphinx.errors import ConfigError

GITHUB = re.compile(
    r"(?:^|[/@])(?:www\.|ssh\.)?github\.com(?::\d+/|[:/])"
    r"([\w.-]+/[\w.-]+?)(?:\.git)?/?$",
    re.IGNORECASE,
)
# The workflow pushes the standalone notebooks here.
NOTEBOOK_BRANCH = "colab"


def _read_git_remote(checkout: Path) -> str:
    if not (checkout / ".git").exists():
        return ""
    command = ["git", "-C", str(checkout), "config", "remote.origin.url"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def get_colab_url(setting: str, checkout: Path) -> str | None:
    """Colab's address for the notebooks, or None with no repository on GitHub."""
    match = GITHUB.search(setting or _read_git_remote(checkout))
    if match:
        colab = "https://colab.research.google.com/github"
        return f"{colab}/{match[1]}/blob/{NOTEBOOK_BRANCH}"
    if setting:
        raise ConfigError(
            f"repository.url is {setting!r}, but Colab opens only GitHub "
            "repositories. Write https://github.com/OWNER/NAME, or leave it empty."
        )
    return None
