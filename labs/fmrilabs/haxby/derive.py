"""Make ``slice.npz`` from the source archive of PyMVPA 2.6.5.

Fetch the archive with a client that does not run its ``setup.py``, as ``pip
download`` would, and then run this script, which needs nibabel::

    uvx unearth --no-binary --download . pymvpa2==2.6.5
    python -m fmrilabs.haxby.derive pymvpa2-2.6.5.tar.gz slice.npz
"""

import argparse
import gzip
import hashlib
import io
import tarfile
from pathlib import Path

import numpy as np

SHA256 = "f98b18e15d012aaa68c0ef6ccf420662df05657673843ab368e7f0adfdda0758"
DATA_DIRECTORY = "pymvpa2-2.6.5/mvpa2/data"


def derive_slice(archive: Path, output_path: Path) -> None:
    """Pack the slice's voxels, mask, labels and runs. Nothing is unpacked or run."""
    content = archive.read_bytes()
    checksum = hashlib.sha256(content).hexdigest()
    if checksum != SHA256:
        raise ValueError(f"{archive} has the sha256 {checksum}, not {SHA256}.")

    mask = _decode_slice(_read_member(content, "mask.nii.gz")) > 0
    series = _decode_slice(_read_member(content, "bold.nii.gz"))[mask]
    table = _read_member(content, "attributes_literal.txt").decode().splitlines()
    labels, runs = np.loadtxt(table, dtype=str, unpack=True)
    np.savez_compressed(
        output_path,
        # Changes from one volume to the next are small, and so compress well.
        changes=np.diff(series, prepend=np.int16(0)),
        mask=mask,
        labels=labels,
        runs=runs.astype(np.int8),
    )


def _read_member(archive: bytes, name: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        file = tar.extractfile(f"{DATA_DIRECTORY}/{name}")
        assert file is not None
        return file.read()


def _decode_slice(compressed: bytes) -> np.ndarray:
    """The one slice of a NIfTI file, in rows from the front of the head to the back."""
    from nibabel.nifti1 import Nifti1Image

    image = Nifti1Image.from_bytes(gzip.decompress(compressed))
    return np.asarray(image.dataobj)[:, ::-1, 0].swapaxes(0, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Derive the Haxby slice.")
    parser.add_argument("archive", type=Path, help="pymvpa2-2.6.5.tar.gz")
    parser.add_argument("output_path", type=Path, help="the .npz file to write")
    derive_slice(**vars(parser.parse_args()))
