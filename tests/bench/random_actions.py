"""Run the lab page's randomized test on more seeds than CI has time for."""

import os
import sys

import pytest

if __name__ == "__main__":
    os.environ["SEED_COUNT"] = "6"
    sys.exit(pytest.main(["tests/browser/test_fresh_runs.py", "-k", "random_actions"]))
