"""The models that a result fits on demand, and what a pickle keeps of them."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from .cross_validation import Procedure
from .inputs import Study, duplicates
from .inputs.columns import format_value, normalize_id
from .inputs.estimators import Estimator
from .splitters import Split


class Refit:
    """Holds the participants' X, until it is pickled."""

    def __init__(
        self,
        procedure: Procedure,
        checksums: np.ndarray,
        folds: list[tuple[int, Split]],
    ) -> None:
        self._procedure: Procedure | None = procedure
        self._checksums, self._folds = checksums, folds
        self.settings = [setting for setting, _ in procedure.engine.candidates]
        self.design = procedure.study.design

    @cached_property
    def search_scores(self) -> np.ndarray:
        procedure = self._get_procedure()
        [scores] = procedure.search(procedure.study.y[None], procedure.study.rows)
        procedure.engine.clear_cache()
        return scores

    @property
    def final_index(self) -> int:
        return int(self.search_scores.argmax()) if len(self.settings) > 1 else 0

    @cached_property
    def final_model(self) -> Estimator:
        engine = self._get_procedure().engine
        return engine.fit(self.final_index, engine.study.y, engine.study.rows)

    @cached_property
    def fold_models(self) -> list[Estimator]:
        engine = self._get_procedure().engine
        return [engine.fit(i, engine.study.y, train) for i, (train, _) in self._folds]

    @cached_property
    def row_hashes(self) -> set[bytes]:
        X = self._get_procedure().study.X
        return set(duplicates.hash_rows(duplicates.encode_features(X)))

    def check_cohort(self, cohort: Study) -> None:
        """A new cohort needs the strata and features, and shares no group or image."""
        if (
            self.design.stratum_names is not None
            and cohort.design.stratum_names is None
        ):
            raise ValueError(
                "The model was scored within strata, so the cohort needs strata too, "
                "or guessing from the site would earn credit. For a cohort from one "
                "site, pass the same value for every row."
            )
        names = cohort.design.group_names
        if names is not None and self.design.group_names is not None:
            known = set(map(normalize_id, self.design.group_names))
            if shared := [name for name in names if normalize_id(name) in known]:
                raise ValueError(
                    f"Group {format_value(shared[0])} is also in the training data, so "
                    "the cohort is not new. Drop it; or, if different people only "
                    "share an id, give the new ones other ids."
                )
        numbers = duplicates.encode_features(cohort.X)
        if isinstance(numbers, np.ndarray):
            is_empty = np.isnan(np.fmax.reduce(numbers, axis=0))
            if is_empty.mean() > 0.5:
                raise ValueError(
                    f"{is_empty.sum()} of the cohort's {len(is_empty)} features are "
                    "NaN in every row. Check that its columns match those of X."
                )
        hashes = duplicates.hash_rows(numbers)
        distinct = np.unique(np.array(hashes), return_index=True)[1]
        repeated = [row for row, each in enumerate(hashes) if each in self.row_hashes]
        for row in repeated[: duplicates.MAX_CANDIDATES]:
            if duplicates.is_duplicate(numbers, row, distinct):
                raise ValueError(
                    f"Row {row} of X is an exact duplicate of a training image, so "
                    "the cohort is not new. Drop the images that the two share."
                )

    def _get_procedure(self) -> Procedure:
        """X is too large to copy, so a later fit must check that it is unchanged."""
        if self._procedure is None:
            raise ValueError(
                "A saved result holds no X, so this cannot be fitted now. Ask for it "
                "before you save the result, or call evaluate again."
            )
        numbers = duplicates.encode_features(self._procedure.study.X)
        if not np.array_equal(duplicates.compute_checksums(numbers), self._checksums):
            raise ValueError(
                "X has been changed in place since it was evaluated, so a model "
                "fitted now would not match the score. Call evaluate again."
            )
        return self._procedure

    def __getstate__(self) -> dict[str, Any]:
        # If X has changed, the scores are still worth saving.
        with suppress(ValueError):
            _ = self.row_hashes, self.final_model
        return vars(self) | {"_procedure": None, "_checksums": None}
