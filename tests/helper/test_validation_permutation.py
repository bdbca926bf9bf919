"""Labels move only where they are exchangeable, and the type I error is 5%."""

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import binom
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, LeaveOneOut, StratifiedKFold
from sklearn.svm import SVC

import designs
from fmrilabs import evaluate, permutation_test
from fmrilabs.validation.exchangeability import find_exchange
from fmrilabs.validation.inputs import Study
from fmrilabs.validation.inputs.design import read_design

g = np.repeat(np.arange(6), 2)
y = g % 2
X = np.random.default_rng(0).standard_normal((12, 3))


def make_exchange(y, groups, strata=None, blocks=None, permute="auto"):
    classes = None if y.dtype == float else np.unique(y)
    design = read_design(len(y), groups, strata, blocks)
    return find_exchange(Study(None, y, classes, design), permute)


def draw_permutations(y, *arguments, **options):
    """The description of the rule, and 100 permutations of y."""
    exchange, rng = make_exchange(y, *arguments, **options), np.random.default_rng(1)
    return exchange.description, y[[exchange.draw_sources(rng) for _ in range(100)]]


def make_series(row_count, seed=0):
    noise = np.random.default_rng(seed).standard_normal((row_count, 10))
    return lfilter([1], [1, -0.9], noise, axis=0)


def test_perfect_classifier_has_minimum_pvalue():
    result = permutation_test(SVC(), X + 9 * y[:, None], y, groups=g, cv=3)
    assert (result.score, result.permuted) == (1, "between groups")
    # Of the 20 arrangements, the true one and its complement are perfect.
    assert result.pvalue == pytest.approx(2 / 20, abs=0.03)
    assert "only 20 arrangements" in repr(result)


def test_leave_one_out_r2_is_finite():
    result = permutation_test(Ridge(), X, y, cv=LeaveOneOut(), n_permutations=19)
    assert np.isfinite([result.score, *result.null_scores]).all()
    assert result.pvalue == (1 + (result.null_scores >= result.score).sum()) / 20


def test_unequal_groups_are_permuted_as_units():
    groups = np.repeat(np.arange(6), [1, 2, 3, 4, 5, 6])
    description, permuted = draw_permutations(groups % 2, groups)
    first = np.unique(groups, return_index=True)[1]
    assert description == "between groups"
    assert (permuted == permuted[:, first][:, groups]).all()
    assert (permuted[:, first].sum(axis=1) == 3).all()
    assert len(np.unique(permuted, axis=0)) == 20


@settings(
    max_examples=100,
    suppress_health_check=[HealthCheck.filter_too_much],
    derandomize=True,
    deadline=None,
    database=None,
)
@given(
    st.integers(0, 10**6),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["auto", "between", "within"]),
)
def test_permutation_preserves_strata_and_blocks(seed, numeric, whole, nested, permute):
    rng = np.random.default_rng(seed)
    blocks = np.repeat(np.arange(24), rng.integers(1, 4, 24))
    groups = np.sort(rng.integers(0, 9, 24))[blocks]
    strata = groups % 2 if nested else rng.integers(0, 2, 24)[blocks]
    # Each stratum has labels of its own, so a move between strata is detectable.
    labels = 2 * strata + rng.integers(0, 2, 24)[groups if whole else blocks]
    labels = labels * 1.0 if numeric else labels
    try:
        _, permuted = draw_permutations(labels, groups, strata, blocks, permute)
    except ValueError as error:
        assume("cannot reach 0.05" not in str(error))
        raise
    assert (permuted // 2 == strata).all()
    assert (np.diff(permuted)[:, np.diff(blocks) == 0] == 0).all()


def test_unequal_site_prevalence_requires_strata():
    arguments = designs.make_site_strata(np.random.default_rng(0), 0)
    del arguments["strata"]
    with pytest.raises(ValueError, match="strata= for sites"):
        permutation_test(**arguments)


def test_autocorrelated_rows_raise_error():
    with pytest.raises(ValueError, match="Neighbouring rows"):
        permutation_test(Ridge(), make_series(200), make_series(200, seed=1)[:, 0])
    subjects = np.arange(80) // 4
    with pytest.raises(ValueError, match="Neighbouring rows"):
        permutation_test(
            SVC(), make_series(80) + make_series(20, 1)[subjects], subjects % 2
        )


def test_sorted_labels_with_strong_signal_are_accepted():
    labels = np.arange(100) // 50
    features = np.random.default_rng(0).standard_normal((100, 5)) + 9 * labels[:, None]
    for model in (SVC(), Ridge()):
        result = permutation_test(model, features, labels, n_permutations=19)
        assert (result.pvalue, result.permuted) == (0.05, "between rows")


def test_sorted_target_with_nonlinear_effect_is_accepted():
    rng = np.random.default_rng(0)
    age = np.sort(rng.standard_normal(100))
    features = (age + age**2)[:, None] + 0.3 * rng.standard_normal((100, 5))
    assert permutation_test(Ridge(), features, age, n_permutations=19).pvalue == 0.05


@pytest.mark.parametrize("fixed", [False, True])
def test_permuted_labels_have_stratified_folds(fixed):
    # On folds that suit only the true labels, guessing would look significant.
    labels, cv = np.arange(40) % 2, StratifiedKFold(5)
    features = np.zeros((40, 1))
    cv = list(cv.split(features, labels)) if fixed else cv
    result = permutation_test(
        DummyClassifier(), features, labels, cv=cv, n_permutations=19
    )
    assert set(result.null_scores) == {0.5}
    assert result.pvalue == 1


def test_rounding_differences_count_as_ties():
    model = DummyRegressor(strategy="constant", constant=0)
    options = {"scoring": "neg_mean_squared_error", "n_permutations": 49}
    result = permutation_test(model, X, np.exp(np.cos(range(12))), **options)
    assert (result.null_scores < result.score).any()
    assert result.pvalue == 1


def test_unscorable_permutations_are_resampled():
    cv = [(np.flatnonzero(g // 2 != k), np.flatnonzero(g // 2 == k)) for k in range(3)]
    options = {"groups": g, "cv": cv, "scoring": "roc_auc", "n_permutations": 19}
    assert np.isfinite(permutation_test(SVC(), X, y, **options).null_scores).all()


def test_group_size_does_not_cause_significance():
    groups = np.repeat(np.arange(12), [8, 1] * 6)
    arguments = DummyClassifier(), np.zeros((len(groups), 1)), groups % 2
    options = {"groups": groups, "cv": 3, "n_permutations": 19}
    with pytest.raises(ValueError, match="differ in rows per group"):
        permutation_test(*arguments, scoring="accuracy", **options)
    assert permutation_test(*arguments, **options).pvalue > 0.05


def test_accuracy_with_size_confound_raises_error():
    arguments = designs.make_larger_patient_groups(np.random.default_rng(0), 0)
    with pytest.raises(ValueError, match="Use scoring='balanced_accuracy'"):
        permutation_test(**arguments, scoring="accuracy")


@pytest.mark.parametrize("scoring", ["f1", "average_precision"])
def test_single_class_metric_with_size_confound_raises_error(scoring):
    # Four patients have as many images as twelve controls, but not once permuted.
    groups = designs.repeat_ids([6] * 4 + [2] * 12)
    arguments = designs.make_study(
        np.random.default_rng(0), 0, groups < 4, 0, groups=groups
    )
    with pytest.raises(ValueError, match="differ in rows per group"):
        permutation_test(**arguments, scoring=scoring)


@pytest.mark.parametrize(
    ("kind", "scoring"), [(int, "accuracy"), (float, "neg_mean_absolute_error")]
)
def test_unequal_block_lengths_raise_size_error(kind, scoring):
    blocks = designs.repeat_ids([6, 2] * 12)
    options = {"groups": blocks // 2, "blocks": blocks, "scoring": scoring}
    labels = (blocks % 2).astype(kind)
    arguments = designs.make_study(np.random.default_rng(0), 0, labels, 0, **options)
    with pytest.raises(ValueError, match="differ in rows per group or block"):
        permutation_test(**arguments, permute="within")


def test_null_scores_equal_evaluate_on_permuted_labels():
    labels = np.arange(12) % 2
    options = {"groups": g, "cv": GroupKFold(3), "param_grid": {"gamma": [0.1, 10]}}
    result = permutation_test(SVC(), X, labels, n_permutations=6, **options)
    exchange = make_exchange(labels, g)
    for stream, score in zip(
        np.random.SeedSequence(0).spawn(6), result.null_scores, strict=True
    ):
        permuted = labels[exchange.draw_sources(np.random.default_rng(stream))]
        assert evaluate(SVC(), X, permuted, **options).score == score


def test_plot_shows_null_distribution():
    result = permutation_test(SVC(), X, y, n_permutations=19)
    ax = result.plot()
    assert sum(bar.get_height() for bar in ax.patches) == 19
    assert ax.lines[0].get_xdata()[0] == result.score


@pytest.mark.parametrize("count", [0, -1, 9.5, True, 10**7])
def test_invalid_n_permutations_raises_error(count):
    with pytest.raises(ValueError, match="n_permutations must be"):
        permutation_test(SVC(), X, y, n_permutations=count)


def test_paired_labels_permute_within_and_unpaired_between():
    groups = np.arange(16) // 2
    description, permuted = draw_permutations(
        np.r_[0, 0, 1, 1, 0, 0, np.arange(10) % 2], groups
    )
    pairs = permuted.reshape(-1, 8, 2)
    assert description == "between and within groups"
    assert (pairs[:, :3, 0] == pairs[:, :3, 1]).all()
    assert (pairs[:, 3:].sum(axis=2) == 1).all()
    assert permuted.std(axis=0).all()


@pytest.mark.parametrize(
    ("permute", "expected"),
    [
        ("auto", "between groups, each sequence whole"),
        ("within", "within groups, in blocks of 4 rows"),
    ],
)
def test_paired_blocks_are_permuted_as_units(permute, expected):
    orders = np.random.default_rng(0).permuted(np.tile([0, 1, 2], (8, 1)), axis=1)
    description, permuted = draw_permutations(
        orders.repeat(4), np.arange(96) // 12, permute=permute
    )
    assert description == expected
    assert not permuted.reshape(100, -1, 4).std(axis=2).any()
    assert permuted.std(axis=0).all()


def test_permutation_preserves_count_of_each_block_order():
    arguments = designs.make_unbalanced_orders(np.random.default_rng(0), 0)
    _, permuted = draw_permutations(arguments["y"], arguments["groups"])
    assert (permuted[:, ::12].sum(axis=1) == 2).all()


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize(
    "options",
    [{"permute": "within"}, {"blocks": range(60)}, {"strata": np.arange(60) // 12}],
)
def test_declared_independence_permutes_within_groups(dtype, options):
    labels = (np.random.default_rng(0).random(60) < 0.3).astype(dtype)
    description, permuted = draw_permutations(labels, np.arange(60) // 12, **options)
    assert description == "within groups"
    assert (permuted.reshape(100, 5, 12).sum(2) == labels.reshape(5, 12).sum(1)).all()
    assert len(np.unique(permuted, axis=0)) > 90


def test_sequences_swap_between_groups_with_equal_unit_counts():
    groups = np.repeat(np.arange(8), [3, 5] * 4)
    description, permuted = draw_permutations(np.arange(32.0), groups)
    assert description == "between groups, each sequence whole"
    assert (np.diff(permuted)[:, np.diff(groups) == 0] == 1).all()
    assert (groups[permuted.astype(int)] % 2 == groups % 2).all()
    assert permuted.std(axis=0).all()


def test_permute_between_overrides_paired_design():
    labels = np.tile([0, 1, 1, 0], 4)
    description, permuted = draw_permutations(
        labels, np.arange(16) // 2, permute="between"
    )
    assert description == "between groups, each sequence whole"
    assert (permuted[:, ::2].sum(axis=1) == 4).all()


@settings(
    max_examples=20,
    suppress_health_check=[HealthCheck.filter_too_much],
    derandomize=True,
    deadline=None,
    database=None,
)
@given(st.integers(0, 10**6), st.sampled_from(["auto", "within"]))
def test_arrangement_count_equals_distinct_sample_count(seed, permute):
    rng = np.random.default_rng(seed)
    groups, labels = np.arange(12) // 2, rng.integers(0, 3, 12)
    try:
        exchange = make_exchange(labels, groups, permute=permute)
    except ValueError:
        assume(False)
    assume(exchange.arrangement_count < 100)
    drawn = {labels[exchange.draw_sources(rng)].tobytes() for _ in range(1_500)}
    assert len(drawn) == exchange.arrangement_count


@pytest.mark.parametrize("block_count", [2, 4])
@pytest.mark.parametrize("declared", [[], ["blocks"], ["strata"], ["blocks", "strata"]])
@pytest.mark.parametrize("block_size", [1, 6])
@pytest.mark.parametrize("reversed_count", [0, 1])
def test_fixed_order_with_drift_raises_error(
    block_count, declared, block_size, reversed_count
):
    arguments = designs.make_fixed_order(
        np.random.default_rng(0),
        0,
        block_count,
        reversed_count,
        1,
        declared,
        block_size,
    )
    with pytest.raises(ValueError, match="confounds the label with time"):
        permutation_test(**arguments)


@pytest.mark.parametrize("block_count", [2, 4])
@pytest.mark.parametrize("level", ["strata", "blocks"])
def test_fixed_order_raises_error_without_detectable_drift(block_count, level):
    options = {"slope": 0, "declared": [level], "block_size": 1}
    arguments = designs.make_fixed_order(
        np.random.default_rng(0), 0, block_count, **options
    )
    with pytest.raises(ValueError, match="confounds the label with time"):
        permutation_test(**arguments)


def test_counterbalanced_one_row_blocks_permute_within_groups():
    arguments = designs.make_fixed_order(
        np.random.default_rng(0), 0, 2, 3, declared=["blocks"], block_size=1
    )
    assert permutation_test(**arguments, n_permutations=1).permuted == "within groups"


def test_fixed_order_with_missing_block_raises_error():
    arguments = designs.make_fixed_order(np.random.default_rng(0), 0, 2)
    X, y, runs = (arguments[name][:-6] for name in ("X", "y", "groups"))
    with pytest.raises(ValueError, match="confounds the label with time"):
        permutation_test(SVC(), X, y, groups=runs)


def test_arrangement_error_lists_remedies():
    arguments = designs.make_doses(np.random.default_rng(0), 1)
    with pytest.raises(ValueError, match=r"cannot reach 0\.05") as error:
        permutation_test(**arguments)
    assert "randomized in each group, pass permute='within'" in str(error.value)
    assert "separate people, pass blocks=person" in str(error.value)
    assert permutation_test(**arguments, permute="within").pvalue < 0.01


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("permute must be", {"permute": "blocks"}),
        (
            "only 1 arrangement, .* does not vary within groups",
            {"permute": "within", "groups": g},
        ),
        (
            "only 6 arrangements.* more groups",
            {"y": np.arange(12) // 6, "groups": np.arange(12) // 3},
        ),
    ],
)
def test_invalid_permutation_options_raise_error(message, options):
    with pytest.raises(ValueError, match=message):
        permutation_test(**{"estimator": SVC(), "X": X, "y": y} | options)


def test_sorted_sites_require_person_blocks():
    arguments = designs.make_held_out_sites(np.random.default_rng(0), 1)
    with pytest.raises(ValueError, match="pass blocks=person"):
        permutation_test(**arguments)
    assert permutation_test(**arguments, blocks=range(100)).pvalue == 0.001


def test_autocorrelated_runs_as_strata_raise_error():
    arguments = designs.make_four_random_walks(np.random.default_rng(0), 0)
    with pytest.raises(ValueError, match="Neighbouring rows"):
        permutation_test(**arguments, strata=arguments["groups"])


@pytest.mark.parametrize("make", designs.DESIGNS.values(), ids=designs.DESIGNS)
def test_design_controls_type_one_error_or_raises_error(make):
    pvalues = designs.simulate_pvalues(make, 0, 60)
    tested_count = np.isfinite(pvalues).sum()
    assert (pvalues <= 0.05).sum() <= binom.ppf(0.995, tested_count, 0.05)
    if make in designs.UNTESTABLE:
        assert tested_count < 30
        return
    assert tested_count > 35
    pvalues = designs.simulate_pvalues(make, 1, 10, n_permutations=99)
    assert make in designs.LOW_POWER or np.mean(pvalues[pvalues > 0] <= 0.05) >= 0.8
