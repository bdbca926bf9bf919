"""Cross-validation that keeps test rows out of every step of training."""

from .api import audit, compare, evaluate, permutation_test
from .results import Audit, Comparison, Evaluation, PermutationTest

__all__ = [
    "Audit",
    "Comparison",
    "Evaluation",
    "PermutationTest",
    "audit",
    "compare",
    "evaluate",
    "permutation_test",
]
