"""Size limits, which are checked before anything large is allocated."""

import os
import sys

IN_BROWSER = sys.platform == "emscripten"

MAX_GRAM_ROWS = 3_000 if IN_BROWSER else 10_000
MAX_PERMUTATIONS = 10**6
MAX_CATEGORY_LEVELS = 500
# The responses to as many permutations as fit in this size are computed together.
BATCH_BYTES = 100 * 10**6
# Arrays are converted, multiplied and scored in chunks of about this size.
CHUNK_BYTES = 2 * 10**6


def get_memory_bytes() -> int:
    if IN_BROWSER:
        return 1_200 * 10**6
    if sys.platform == "win32":  # It has no sysconf.
        return 96 * 10**9
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def check_size(name: str, value_count: int, remedy: str) -> None:
    """Refuse so many 8-byte values that two more copies would not fit in memory."""
    required, limit = 8 * value_count, get_memory_bytes() // 3
    if required > limit:
        where = "in the browser" if IN_BROWSER else "on this machine"
        raise ValueError(
            f"{name} would take {required / 1e6:,.0f} MB, and the memory limit {where} "
            f"is {limit / 1e6:,.0f} MB. {remedy}"
        )


def make_chunks(count: int, item_size: int, minimum: int = 1) -> list[slice]:
    """Slices of ``count`` items, each of which holds ``item_size`` 8-byte values."""
    step = max(minimum, CHUNK_BYTES // (8 * item_size))
    return [slice(start, start + step) for start in range(0, count, step)]
