name: Labs on the newest releases

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  labs:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x"
          check-latest: true
      - run: python -m pip install uv
      - run: uv pip install --system . --group test --overrides tests/overrides.txt
      - run: python -m pytest -n auto --dist loadscope labs/fmrilabs tests/labs tests/lessons tests/helper
