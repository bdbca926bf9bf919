"""A grid search that is quick enough to repeat on many simulated studies."""

from typing import Any

import numpy as np

from ..validation.api import build_engine, build_procedure


def search_scores(
    model: Any, grid: Any, X: np.ndarray, y: np.ndarray, cv: Any, scoring: str
) -> np.ndarray:
    """Each setting's mean score: ``GridSearchCV``'s ``mean_test_score``, faster."""
    procedure = build_procedure(
        build_engine(model, grid, X, y), cv, 1, cv, scoring, None
    )
    return procedure.search(procedure.study.y[None], procedure.study.rows)[0]
