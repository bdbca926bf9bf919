"""Brain responses to heat, and pain ratings, from 33 people of Woo et al. (2015).

``LICENSE.txt``, beside this file, gives the credit, the licences and the method.
"""

from importlib.resources import files
from typing import NamedTuple

import numpy as np


class Trials(NamedTuple):
    """Each array but ``atlas`` has one row a trial, in the order of acquisition."""

    X: np.ndarray
    """Trials by parcels: the response to the heat, in SDs of the parcel's signal."""
    rating: np.ndarray
    """From 0 to 200. Ratings above 100 mean pain, and those below it warmth."""
    person: np.ndarray
    """The participant's number, from 1 to 33."""
    run: np.ndarray
    """The run's number in the session: 3 or 7."""
    level: np.ndarray
    """The temperature's rank in its run, from 1 (coolest) to 5 (hottest)."""
    regulation: np.ndarray
    """The run's instruction: to turn the pain ``"up"`` or ``"down"``."""
    motion: np.ndarray
    """The mean framewise displacement during the heat, in mm."""
    atlas: np.ndarray
    """Four axial slices, in which k marks column k - 1 of X, and 0 the background."""


def load() -> Trials:
    """Read the trials: for each person, 2 runs with 2 trials at each of 5 levels.

    Examples
    --------
    >>> from fmrilabs import pain
    >>> pain.load().X.shape
    (660, 122)
    """
    with (files(__name__) / "trials.npz").open("rb") as file, np.load(file) as stored:
        arrays = dict(stored)
    arrays["X"] = arrays["X"] / 1000  # Stored as whole thousandths.
    return Trials(**arrays)
