"""The four public functions, and the checks on their arguments."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from ..timeseries import BufferedKFold
from . import permutation
from ._audit import Variants
from .cross_validation import Procedure, make_engine, map_in_parallel
from .engine import Engine
from .exchangeability import find_exchange
from .inputs import Features, Study, columns, count_rows, duplicates, read_features
from .inputs.columns import Column, is_integer
from .inputs.design import read_design
from .inputs.estimators import (
    Estimator,
    is_classifier,
    list_estimators,
    read_candidates,
    read_seed,
)
from .inputs.screening import screen_features
from .intervals import compare_tables
from .metrics import list_methods, read_metrics
from .predictions import HeldOut
from .refit import Refit
from .results import Audit, Comparison, Evaluation, PermutationTest
from .splitters import DEFAULT_FOLD_COUNT, Splitter, read_cv


def evaluate(
    estimator: Estimator,
    X: Features,
    y: Column,
    *,
    groups: Column = None,
    strata: Column = None,
    blocks: Column = None,
    param_grid: Any = None,
    cv: Any = "auto",
    repeats: int = 1,
    inner_cv: Any = None,
    scoring: Any = None,
    pos_label: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Score a model by grouped, stratified, nested cross-validation.

    Parameters
    ----------
    estimator : scikit-learn classifier, regressor or Pipeline
        Put every step that learns from data inside it. It is copied, never changed.
    X : array, DataFrame or sparse matrix of shape (n_rows, n_features), or list
        One row for each image. A list may hold images or time series, if the first
        step of a Pipeline makes features of them.
    y : array-like of shape (n_rows,)
        Class labels of any usual type, or numbers for a regressor.
    groups : array-like of shape (n_rows,), optional
        What must be new: each row's person, family, run or site. No group is ever on
        both sides of a fold, in either loop.
    strata : array-like of shape (n_rows,), optional
        Each row's site or scanner. Folds spread each one, labels never move between
        them, and rows are compared only within one.
    blocks : array-like of shape (n_rows,), optional
        Rows of a group that are not independent, and so move together when labels
        are permuted: a block of volumes, or a person's images if groups are sites.
    param_grid : dict or list of dict, optional
        Settings to choose from, as for ``GridSearchCV``. Each outer fold chooses on
        its own training rows.
    cv : "auto", int, splitter or list of (train, test), default "auto"
        A number gives shuffled folds that keep groups whole and classes in
        proportion. ``"auto"`` is 5, or fewer if groups are few, or one fold for each
        site if the groups are the strata.
    repeats : int, default 1
        How many times those folds are shuffled anew.
    inner_cv : int or splitter, optional
        The folds for tuning. By default they are made in the same way as ``cv``.
    scoring : str, scorer or list of them, optional
        scikit-learn's names, ``"r"``, ``"sensitivity"``, ``"specificity"``, or a metric
        of your own in ``make_scorer``. The first one tunes. The default is
        ``"balanced_accuracy"`` for a classifier and ``"r2"`` for a regressor.
    pos_label : label, optional
        The positive one of two classes. Scores such as sensitivity and F1 require it,
        unless the labels are 0 and 1 or Booleans.
    random_state : int or None, default 0
        Seeds the folds, and any splitter or estimator that has no seed of its own.
    n_jobs : int, optional
        The number of joblib workers, or -1 for all. It does not change the result.

    Returns
    -------
    Evaluation

    Raises
    ------
    ValueError
        If the score would be undefined or misleading. The message names the cause
        and the remedy.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.svm import SVC
    >>> subjects = np.repeat(np.arange(20), 4)
    >>> y = subjects % 2
    >>> X = np.random.default_rng(0).standard_normal((80, 30)) + 0.4 * y[:, None]
    >>> result = evaluate(SVC(), X, y, groups=subjects, param_grid={"C": [0.1, 1, 10]})
    >>> print(f"{result.score:.2f}", result.final_model.predict(X[:2]).shape)
    0.90 (2,)
    """
    engine = build_engine(
        estimator, param_grid, X, y, groups, strata, blocks, pos_label, random_state
    )
    procedure = build_procedure(engine, cv, repeats, inner_cv, scoring, n_jobs)
    return _run_evaluation(procedure)


def permutation_test(
    estimator: Estimator,
    X: Features,
    y: Column,
    *,
    n_permutations: int = 999,
    permute: str = "auto",
    groups: Column = None,
    strata: Column = None,
    blocks: Column = None,
    param_grid: Any = None,
    cv: Any = "auto",
    repeats: int = 1,
    inner_cv: Any = None,
    scoring: Any = None,
    pos_label: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> PermutationTest:
    """Ask how often labels with no link to X would score as well as the true ones.

    Each permutation repeats all the tuning and fitting. The other parameters are those
    of :func:`evaluate`.

    Parameters
    ----------
    n_permutations : int, default 999
        The smallest possible p-value is 1 / (1 + n_permutations).
    permute : "auto", "between" or "within", default "auto"
        Whether labels move between groups or within them. ``"auto"`` follows from the
        design and y. ``"within"`` asserts that their order in each group was random,
        or that its rows are independent and not in order of time.

    Returns
    -------
    PermutationTest
    """
    permutation.check_options(n_permutations, permute)
    engine = build_engine(
        estimator, param_grid, X, y, groups, strata, blocks, pos_label, random_state
    )
    procedure = build_procedure(engine, cv, repeats, inner_cv, scoring, n_jobs)
    result = _run_evaluation(procedure)
    exchange = find_exchange(engine.study, permute)
    permutation.refuse_size_confound(
        result._table, procedure.metrics[0], exchange, n_permutations
    )
    null_scores = permutation.compute_null_scores(
        procedure, exchange, result.splits, n_permutations
    )
    pvalue = permutation.compute_pvalue(result.score, null_scores)
    notes = list(result.notes)
    if (count := exchange.arrangement_count) < 200:
        notes.append(
            f"The labels have only {count} arrangements, so even a perfect model "
            f"cannot expect a p-value below 1/{count}, or 2/{count} if one of them "
            "just swaps two classes. More permutations will not help."
        )
    if pvalue <= 0.05 and result.score < result.chance[result.scoring]:
        notes.append(
            "The score beats permuted labels, but not chance: these predictions are "
            "worse than a guess that ignores X."
        )
    if n_permutations < 19:
        notes.append("With fewer than 19 permutations, p cannot reach 0.05.")
    permuted = exchange.description
    if engine.study.design.strata.any():
        permuted += ", inside each stratum"
    return PermutationTest(result.score, null_scores, pvalue, permuted, result, notes)


def audit(
    estimator: Estimator,
    X: Features,
    y: Column,
    *,
    confounds: Any = None,
    groups: Column = None,
    strata: Column = None,
    blocks: Column = None,
    param_grid: Any = None,
    cv: Any = "auto",
    repeats: int = 1,
    inner_cv: Any = None,
    scoring: Any = None,
    pos_label: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Audit:
    """Show how much each shortcut would have fooled you, on your own data.

    The analysis is run as it should be, and then once for each shortcut, with nothing
    else changed. A leak that happened before X was made cannot be seen from here.
    The other parameters are those of :func:`evaluate`.

    Parameters
    ----------
    confounds : DataFrame, dict or array of shape (n_rows, n_confounds), optional
        Numbers or text, such as age, motion and scanner. The audit then scores them
        alone, and the model with them regressed out of X.

    Returns
    -------
    Audit
    """
    engine = build_engine(
        estimator, param_grid, X, y, groups, strata, blocks, pos_label, random_state
    )
    procedure = build_procedure(engine, cv, repeats, inner_cv, scoring, n_jobs)
    if confounds is not None:
        columns.read_shared_index(X=engine.study.index, confounds=confounds)
        confounds = columns.read_confounds(confounds, len(engine.study.y))
    result = _run_evaluation(procedure)
    outcomes = Variants(procedure, result.splits, confounds).score_all()
    scores = {name: v for name, v in outcomes.items() if not isinstance(v, str)}
    skipped = {name: v for name, v in outcomes.items() if isinstance(v, str)}
    return Audit({"honest": result.score, **scores}, skipped, result, result.notes)


def compare(result: Evaluation, other: Evaluation) -> Comparison:
    """Compare two results on the same rows and folds, by the first one's score.

    The test is paired, counts groups, and allows for the overlap of training sets.

    Parameters
    ----------
    result, other : Evaluation
        With the same y, groups, strata and folds. Their X may differ.

    Returns
    -------
    Comparison
    """
    if not (isinstance(result, Evaluation) and isinstance(other, Evaluation)):
        raise ValueError("compare takes two results of evaluate, or of their test.")
    metric, first, second = result._metrics[0], result._table, other._table
    if metric.name not in other.scores:
        raise ValueError(
            f"The second result has no {metric.name}. Give both the same scoring."
        )
    index, other_index = result._study.index, other._study.index
    trains = [[train for train, _ in each.splits] for each in (result, other)]
    other_metric = other._metrics[list(other.scores).index(metric.name)]
    for name, is_equal in {
        "y": np.array_equal(result._study.y, other._study.y),
        "rows": index is None or other_index is None or index.equals(other_index),
        "folds": np.array_equal(first.rows, second.rows)
        and all(map(np.array_equal, *trains)),
        "groups": np.array_equal(first.groups, second.groups),
        "strata": np.array_equal(first.strata, second.strata)
        and first.is_stratified == second.is_stratified,
        "pos_label": metric.target_class == other_metric.target_class,
    }.items():
        if not is_equal:
            raise ValueError(
                f"The two results differ in their {name}, so they cannot be paired. "
                "Evaluate both on the same rows, with the same y, groups, strata, cv, "
                "repeats, pos_label and random_state."
            )
    statistics = compare_tables(first, second, metric, result._is_cross_validated)
    return Comparison(metric.name, *statistics, result)


def build_engine(
    estimator: Estimator,
    param_grid: Any,
    X: Features,
    y: Column,
    groups: Column = None,
    strata: Column = None,
    blocks: Column = None,
    pos_label: Any = None,
    random_state: int | None = 0,
) -> Engine:
    """Check the model and the data."""
    index = columns.read_shared_index(
        X=X, y=y, groups=groups, strata=strata, blocks=blocks
    )
    seed = read_seed(random_state)
    candidates = read_candidates(estimator, param_grid, seed)
    X = read_features(X, allow_list=len(list_estimators(candidates[0].model)) > 1)
    row_count = count_rows(X)
    if is_classifier(candidates[0].model):
        classes, y = columns.read_classes(y, row_count)
    else:
        classes, y = None, columns.read_targets(y, row_count)
    design = read_design(row_count, groups, strata, blocks)
    if not design.groups.any():
        raise ValueError(
            "groups has only one value, so no group can be held out. For one person's "
            "data, pass the runs as groups."
        )
    positive_index = columns.read_pos_label(pos_label, classes)
    study = Study(X, y, classes, design, index, positive_index)
    return make_engine(study, candidates, seed)


def build_procedure(
    engine: Engine,
    cv: Any,
    repeats: int,
    inner_cv: Any,
    scoring: Any,
    n_jobs: int | None,
) -> Procedure:
    """Check the folds, the scores and the number of workers."""
    design, seed = engine.study.design, engine.seed
    if not (n_jobs is None or (is_integer(n_jobs) and n_jobs != 0)):
        raise ValueError(f"n_jobs must be a nonzero integer or None, not {n_jobs!r}.")
    if not (is_integer(repeats) and repeats >= 1):
        raise ValueError(f"repeats must be a whole number, 1 or more, not {repeats!r}.")
    is_auto = isinstance(cv, str) and cv == "auto"
    if is_auto:
        cv = design.strata.max() + 1 if design.groups_are_strata else DEFAULT_FOLD_COUNT
    cv = read_cv(cv, "cv")
    if repeats > 1 and not isinstance(cv, int):
        raise ValueError(f"repeats={repeats} requires an integer cv; got {cv!r:.60}.")
    if inner_cv is None:
        inner_cv = DEFAULT_FOLD_COUNT if is_auto or isinstance(cv, list) else cv
        inner = Splitter(inner_cv, "inner_cv", seed, is_default=True)
    else:
        inner = Splitter(read_cv(inner_cv, "inner_cv"), "inner_cv", seed)
    if isinstance(inner.cv, list):
        raise ValueError(
            "inner_cv cannot be a fixed list of splits, because it must split each "
            "training set anew. Give it a number of folds or a splitter."
        )
    outer = Splitter(cv, "cv", seed, is_auto, int(repeats))
    metrics = read_metrics(scoring, engine.study)
    return Procedure(engine, metrics, outer, inner, partial(map_in_parallel, n_jobs))


def _run_evaluation(procedure: Procedure) -> Evaluation:
    study, metrics = procedure.study, procedure.metrics
    candidates = procedure.engine.candidates
    notes = screen_features(study, [model for _, model in candidates])
    splits = procedure.make_splits()
    checksums = duplicates.compute_checksums(duplicates.encode_features(study.X))
    duplicates.refuse_duplicates(study, checksums, splits)
    stacks, [choices] = procedure.cross_validate(
        study.y[None], splits, list_methods(metrics)
    )
    procedure.engine.clear_cache()
    responses = {methods: stack[0] for methods, stack in stacks.items()}
    strata = study.design.strata
    shared = [np.intersect1d(strata[train], strata[test]) for train, test in splits]
    unseen_strata = tuple(np.setdiff1d(strata, np.concatenate(shared)))
    table = HeldOut.from_splits(study, study.y, splits)
    table = replace(table, responses=responses, unseen_strata=unseen_strata)
    is_series = isinstance(procedure.outer.cv, BufferedKFold | TimeSeriesSplit)
    if is_series and study.design.group_names is None:
        table = replace(table, groups=table.folds)  # Its rows are not independent.
    scores, score_notes = table.summarize_scores(metrics)
    notes += score_notes + table.check_fold_bias(metrics[0], study.y, splits)
    has_decisions = hasattr(candidates[choices[0]].model, "decision_function")
    return Evaluation(
        scores=scores,
        best_params=[dict(candidates[index].setting) for index in choices],
        splits=splits,
        notes=notes,
        _table=table,
        _metrics=metrics,
        _study=replace(study, X=None),
        _refit=Refit(procedure, checksums, list(zip(choices, splits, strict=True))),
        _rank_name="decision" if has_decisions else "probability",
    )
