"""Copy the labs to a directory: ``python -m fmrilabs DIRECTORY``."""

import argparse
from pathlib import Path

PACKAGE = Path(__file__).parent
# Installed, the notebooks lie inside the package; in a checkout, beside it.
LABS = sorted(PACKAGE.glob("notebooks/*.ipynb")) or sorted(PACKAGE.glob("../*.ipynb"))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m fmrilabs",
        description="Copy the lab notebooks to a directory. No file is overwritten.",
    )
    parser.add_argument("output_directory", type=Path, help="created if missing")
    output_directory = parser.parse_args().output_directory.expanduser()
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        for lab in LABS:
            print(copy_notebook(lab, output_directory / lab.name))
    except OSError as error:
        parser.exit(1, f"Cannot write to {output_directory}: {error.strerror}.\n")


def copy_notebook(lab: Path, destination: Path) -> str:
    try:
        with destination.open("xb") as file:
            file.write(lab.read_bytes())
    except FileExistsError:
        return f"kept   {destination}, which was already there"
    return f"copied {destination}"


if __name__ == "__main__":
    main()
