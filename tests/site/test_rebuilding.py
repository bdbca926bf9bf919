"""What a second build does, on a book of two tiny labs. The tests run in order."""

import gzip
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from book import ROOT

TOC = "format: jb-book\nroot: chapters/index\nchapters:\n- glob: labs/*\n"


class Book:
    def __init__(self, directory):
        self.directory = directory
        self.site = directory / "_build/html"

    def write_file(self, name, text):
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_text(text, encoding="utf-8")

    def write_lab(self, name, code):
        cells = [
            nbformat.v4.new_markdown_cell(f"# {name}", id="the-title"),
            nbformat.v4.new_code_cell(code, id="the-code"),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(
            cells=cells, metadata={"kernelspec": kernel}
        )
        self.write_file(f"labs/{name}.ipynb", nbformat.writes(notebook))

    def build_site(self, succeeds=True):
        command = [
            sys.executable,
            "-c",
            "from jupyter_book.cli.main import main; main()",
        ]
        done = subprocess.run(
            [*command, "build", "."], cwd=self.directory, capture_output=True, text=True
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout + done.stderr

    def build_and_list_executed_labs(self):
        return set(re.findall(r"(\w+)\.ipynb: Executed notebook", self.build_site()))

    def read_page(self, name):
        return (self.site / f"labs/{name}.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def book(site, tmp_path_factory):
    book = Book(tmp_path_factory.mktemp("build") / "a book")
    ignored = shutil.ignore_patterns("node_modules")
    shutil.copytree(ROOT / "_ext", book.directory / "_ext", ignore=ignored)
    packages = "_ext/node_modules"
    if os.name == "nt":
        # A symbolic link needs special rights there.
        shutil.copytree(ROOT / packages, book.directory / packages)
    else:
        (book.directory / packages).symlink_to(ROOT / packages)
    shutil.copytree(
        ROOT / "_build/.work/runtime", book.directory / "_build/.work/runtime"
    )
    shutil.copy(ROOT / "requirements.txt", book.directory)
    config = (ROOT / "_config.yml").read_text(encoding="utf-8")
    config = re.sub(r"bibtex_bibfiles: .*", "bibtex_bibfiles: []", config)
    book.write_file("_config.yml", re.sub(r"\n  url: .*", '\n  url: ""', config))
    book.write_file("_toc.yml", TOC)
    book.write_file("chapters/index.md", "# Front")
    book.write_file("labs/fmrilabs/__init__.py", "WORD = 'before'")
    for name in ("first", "second"):
        book.write_lab(name, f"import fmrilabs\nprint('{name}', fmrilabs.WORD)")
    assert book.build_and_list_executed_labs() == {"first", "second"}
    return book


def test_unchanged_rebuild_uses_cache_and_reads_new_remote(book):
    assert "colab.research.google.com/github" not in book.read_page("first")
    assert "Upload notebook" in book.read_page("first")
    for step in (["init", "-q"], ["remote", "add", "origin", "git@github.com:a/b.git"]):
        subprocess.run(["git", "-C", book.directory, *step], check=True)
    log = book.build_site()
    assert not re.search("Executed notebook|Running JupyterLite|Packing", log)
    assert "/github/a/b/blob/colab/first.ipynb" in book.read_page("first")


def test_lab_edit_reruns_and_renames_only_that_lab(book):
    before = {path.name for path in book.site.glob("lite/files/*")}
    book.write_lab("second", "import fmrilabs\nprint('edited', fmrilabs.WORD)")
    assert book.build_and_list_executed_labs() == {"second"}
    assert "edited before" in book.read_page("second")
    [new] = {path.name for path in book.site.glob("lite/files/*")} - before
    assert new in book.read_page("second")


def test_helper_change_invalidates_all_outputs(book):
    download = (book.site / "notebooks/first.ipynb").read_bytes()
    book.write_file("labs/fmrilabs/__init__.py", "WORD = 'after'")
    assert book.build_and_list_executed_labs() == {"first", "second"}
    assert "first after" in book.read_page("first")
    assert (book.site / "notebooks/first.ipynb").read_bytes() != download
    small = [p for p in book.site.glob("runtime/*.pack") if p.stat().st_size < 999]
    assert [gzip.decompress(p.read_bytes())[:14] for p in small] == [b"WORD = 'after'"]


def test_cell_error_fails_the_build(book):
    book.write_lab("second", "1 / 0")
    assert "ZeroDivisionError" in book.build_site(succeeds=False)


def test_cached_cell_warning_fails_build(book):
    book.write_lab("second", "import warnings; warnings.warn('odd')")
    assert "stderr" in book.build_site(succeeds=False)
    assert "stderr" in book.build_site(succeeds=False)


def test_broken_link_fails_the_build(book):
    book.write_lab("second", "pass")
    book.write_file("chapters/index.md", "# Front\n[gone](gone.md)")
    assert "gone.md" in book.build_site(succeeds=False)
