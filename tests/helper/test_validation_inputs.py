"""Supported input types give equal results, and invalid ones a specific error."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from book import ROOT
from fmrilabs import audit, evaluate, permutation_test

g = np.repeat(np.arange(12), 2)
y = g % 2
X = np.random.default_rng(0).standard_normal((24, 6)) + 0.6 * y[:, None]
table = pd.DataFrame(X, columns=list("abcdef"))
text_labels = np.array(["control", "patient"])[y]
MODELS = [SVC(), LogisticRegression()]  # One on each path.


def run_evaluation(model=MODELS[0], X=X, y=y, groups=g, **options):
    return evaluate(model, X, y, groups=groups, **{"cv": 3, **options})


def replace_value(values, index, value):
    changed = np.array(values, dtype=float)
    changed[index] = value
    return changed


def test_package_import_defers_dependencies():
    code = (
        "import sys, fmrilabs\n"
        "assert not {'sklearn', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules)\n"
        "from fmrilabs import evaluate\n"
        "assert 'matplotlib' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "labs", check=True)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "labels",
    [
        y.tolist(),
        y.astype(bool),
        y.astype(float),
        2 * y - 1,
        y[:, None],
        text_labels,
        text_labels.tolist(),
        pd.DataFrame({"y": text_labels}),
        pd.Categorical(text_labels, categories=["unused", "patient", "control"]),
        pd.Series(y, dtype="Int64"),
        pd.Series(y, dtype="boolean"),
        pd.Series(y, dtype=object),
        pd.Series(text_labels, dtype="string"),
    ],
)
def test_evaluate_accepts_label_types(model, labels):
    result, reference = run_evaluation(model, y=labels), run_evaluation(model)
    assert result.score == reference.score
    right = result.predictions == np.ravel(np.asarray(labels))
    assert right.tolist() == (reference.predictions == y).tolist()


@pytest.mark.parametrize(
    "groups",
    [
        [f"sub-{each}" for each in g],
        pd.Categorical(100 - g),
        pd.Series(g, dtype="Int32"),
        g / 10,
        g.astype(bytes),
        np.datetime64("2020-01-01") + g.astype("timedelta64[D]"),
        [each if each % 2 else f"s{each}" for each in g.tolist()],
        pd.Series([("site", each) for each in g.tolist()]),
        [("site", each) for each in g.tolist()],
    ],
)
def test_evaluate_accepts_group_types(groups):
    assert (
        run_evaluation(groups=groups).predictions.tolist()
        == run_evaluation().predictions.tolist()
    )
    for level in ("strata", "blocks"):
        given, reference = ({"groups": None, level: ids} for ids in (groups, g))
        scores = (
            run_evaluation(y=np.arange(24) % 2, **each).score
            for each in (given, reference)
        )
        assert len(set(scores)) == 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "features",
    [
        X.tolist(),
        np.asfortranarray(X),
        X.astype(object),
        table,
        table.convert_dtypes(),
        table.set_axis(range(100, 76, -1)),
        sparse.coo_matrix(X),
        sparse.csc_array(X),
    ],
)
def test_evaluate_accepts_feature_types(model, features):
    assert (
        run_evaluation(model, features).predictions.tolist()
        == run_evaluation(model).predictions.tolist()
    )


NAMES = [f"s{each}" for each in g[:-2]]
REFUSED = {
    "groups is missing .* row 22": [
        {"groups": [*NAMES, np.nan, np.nan]},
        {"groups": np.array([*NAMES, np.nan, np.nan])},
        {"groups": [*NAMES, None, None]},
        {"groups": [*NAMES, "", ""]},
        {"groups": pd.Categorical([*NAMES, None, None])},
        {"groups": pd.array([*g[:-2], None, None], dtype="Int64")},
    ],
    "y is missing or not finite in row 3": [
        {"y": replace_value(y, 3, np.nan)},
        {"y": replace_value(y, 3, np.inf), "model": Ridge()},
        {"y": np.ma.masked_array(y, np.arange(24) == 3)},
    ],
    "written in two ways": [
        {"groups": [*NAMES, "s0 ", "s0 "]},
        {"groups": [*NAMES, "s01", "s01"]},
        {"y": [*text_labels[:-1], "Patient"]},
        {"y": [*y[:-1].tolist(), "1"]},
    ],
    "mixes text and numbers": [{"y": [1, "a"] * 12}],
    "24 rows, but (y|groups) has shape": [
        {"y": y[1:]},
        {"groups": g[1:]},
        {"y": np.eye(2)[y]},
    ],
    "one value for each row": [{"groups": "subject"}, {"y": None}],
    "different indexes": [
        {"X": table, "y": pd.Series(y)[::-1]},
        {"y": pd.Series(y), "groups": pd.Series(g, index=range(1, 25))},
    ],
    "y looks continuous": [{"y": X[:, 0] + 1}, {"y": np.arange(24)}],
    "y holds categories or text": [
        {"model": Ridge(), "y": text_labels},
        {"model": Ridge(), "y": pd.Categorical(y)},
    ],
    "only one class, 1": [{"y": np.ones(24, int)}],
    "y is constant": [{"model": Ridge(), "y": np.full(24, 0.1)}],
    "Column 2 of X is missing or not finite .* row 5": [
        {"X": replace_value(X, (5, 2), np.nan)},
        {"X": replace_value(X, (5, 2), -np.inf), "model": Ridge()},
    ],
    r"Column 1 of X .*\(inf\) in row 9.* does not replace inf": [
        {
            "X": replace_value(replace_value(X, (9, 1), np.inf), (5, 2), np.nan),
            "model": make_pipeline(SimpleImputer(), SVC()),
        }
    ],
    "Check estimator, param_grid and X": [
        {
            "X": replace_value(X, (5, 2), np.nan),
            "model": make_pipeline(SimpleImputer(), SVC(C=-1)),
        }
    ],
    "Column 'a;b' of X is not numeric": [{"X": pd.DataFrame({"a;b": ["1;2"] * 24})}],
    "Column 'b' of X is not numeric": [
        {"X": table.assign(b="0,5")},
        {"X": table.assign(b=[f"{each:03}" for each in g])},
        {"X": table.assign(b=pd.Categorical(g))},
        {"X": table.assign(b=pd.Timestamp(0))},
    ],
    "Column 'b' of X holds text": [
        {
            "X": table.assign(b="0,5"),
            "model": make_pipeline(FunctionTransformer(), SVC()),
        }
    ],
    "Column 1 of X is not numeric": [{"X": [[0.5, "left"]] * 24}],
    "looks like an id": [
        {"X": table.assign(participant_id=3 * g)},
        {"X": table.assign(who=g)},
        {"X": table.assign(scan=range(24))},
    ],
    "Column 'z' of X is a copy of y": [
        {"X": table.assign(z=y)},
        {"X": table.assign(z=2 - y), "y": text_labels},
    ],
    "Rows 0 and 23 of X are exact duplicates": [
        {"X": replace_value(X, 23, X[0]), "cv": KFold(2)},
        {"X": sparse.csr_array(replace_value(X, 23, X[0])), "cv": KFold(2)},
    ],
    "X has shape": [{"X": X[:, 0]}, {"X": X[:, :0]}, {"X": "data.csv"}],
    "differ in length": [{"X": [[1, 2], [3]] * 12}],
    "must be square": [{"model": SVC(kernel="precomputed")}],
    "with its brackets": [{"model": SVC}],
    "neither a classifier nor": [{"model": KMeans()}, {"model": StandardScaler()}],
    "already fitted": [{"model": FrozenEstimator(SVC().fit(X, y))}],
    "param_grid must map": [{"param_grid": {"C": 1}}, {"param_grid": {"c": [1]}}],
    "SVC failed .* with C=-1": [{"param_grid": {"C": [1, -1]}}],
    "random_state must be": [{"random_state": -1}, {"random_state": "seed"}],
}


@pytest.mark.parametrize(
    ("message", "arguments"),
    [(message, case) for message, cases in REFUSED.items() for case in cases],
)
def test_invalid_input_error_names_cause(message, arguments):
    with pytest.raises(ValueError, match=message):
        run_evaluation(**arguments)


def test_pipeline_accepts_nan_text_and_id_columns():
    incomplete = replace_value(X, (5, 2), np.nan)
    assert run_evaluation(make_pipeline(SimpleImputer(), SVC()), incomplete).score > 0.5
    mixed = table.assign(subject=g, hand=["left", "right"] * 12)
    columns = make_column_transformer(
        (StandardScaler(), list("abcdef")), (OneHotEncoder(), ["hand"])
    )
    assert run_evaluation(make_pipeline(columns, SVC()), mixed).score > 0.5
    trees = HistGradientBoostingClassifier(max_iter=2)
    assert (
        run_evaluation(trees, table.assign(hand=pd.Categorical(mixed.hand))).score
        == 0.5
    )


def test_coincidentally_equal_rows_are_not_duplicates():
    assert evaluate(SVC(), *load_iris(return_X_y=True), cv=KFold(150)).score > 0.9
    answers = np.random.default_rng(0).integers(0, 2, (24, 3))
    assert 0 < run_evaluation(X=answers).score < 1
    assert run_evaluation(X=np.c_[y, y, y]).score == 1


@pytest.mark.parametrize("degree", [2, 5])
def test_equal_age_rows_are_not_duplicates(degree):
    age = np.random.default_rng(0).integers(20, 60, 80)
    powers = np.vander((age - 40) / 10, degree + 1)
    assert evaluate(SVC(), powers, age > 40).score > 0.7


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.normal(2.5, 0.15, (300, 68)).round(3),
        lambda rng: rng.normal(2.5, 0.15, (300, 68)).round(1),
        lambda rng: rng.random((100, 5_000)) < 0.02,
        lambda rng: sparse.csr_array((rng.random((100, 5_000)) < 0.02) * 1.0),
        lambda rng: rng.poisson(20, (100, 30)),
        lambda rng: rng.standard_normal((100, 2)),
    ],
)
def test_fully_duplicated_rows_raise_error(make):
    rng = np.random.default_rng(0)
    unique_rows = make(rng)
    repeated_indices = np.arange(2 * unique_rows.shape[0]) // 2
    with pytest.raises(ValueError, match="exact duplicates"):
        evaluate(
            Ridge(),
            unique_rows[repeated_indices],
            rng.standard_normal(len(repeated_indices))[repeated_indices],
        )


@pytest.mark.parametrize("n_items", [8, 20, 40])
def test_equal_questionnaire_rows_are_not_duplicates(n_items):
    rng = np.random.default_rng(0)
    trait = rng.standard_normal(400)
    answers = trait[:, None] + 0.7 * rng.standard_normal((400, n_items)) > 0.5
    assert evaluate(SVC(), answers, trait > 0).score > 0.7


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_in_place_sort_of_text_table_is_detected():
    mixed = table.assign(hand=["left", "right"] * 12)
    columns = make_column_transformer(
        (OneHotEncoder(), ["hand"]), remainder="passthrough"
    )
    result = run_evaluation(make_pipeline(columns, SVC()), mixed)
    mixed.sort_values("a", inplace=True)
    with pytest.raises(ValueError, match="changed in place"):
        result.final_model  # noqa: B018


def test_evaluate_accepts_variable_length_time_series():
    from nilearn.connectome import ConnectivityMeasure

    rng = np.random.default_rng(0)
    series = [
        rng.standard_normal((30 + row, 4)) + label * rng.standard_normal((30 + row, 1))
        for row, label in enumerate(y)
    ]
    model = make_pipeline(ConnectivityMeasure(vectorize=True), SVC())
    result = run_evaluation(model, series)
    expected = cross_val_predict(model, series, y, cv=result.splits)
    assert result.predictions.tolist() == expected.tolist()
    assert result.test([each[::-1] for each in series], y).score > 0.8
    assert len(audit(model, series, y, groups=g).scores) == 4
    assert permutation_test(model, series, y, n_permutations=1).pvalue == 0.5
    with pytest.raises(ValueError, match="exact duplicates"):
        run_evaluation(model, series[:12] * 2, groups=None)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("as_paths", [False, True])
def test_evaluate_accepts_images(as_paths, tmp_path):
    from nibabel import Nifti1Image, save
    from nilearn.maskers import NiftiMasker

    images = [Nifti1Image(row.reshape(1, 2, 3), np.eye(4)) for row in X]
    if as_paths:
        paths = [tmp_path / f"{row}.nii" for row in range(len(X))]
        for image, path in zip(images, paths, strict=True):
            save(image, path)
        images = pd.Series(map(str, paths))
    masker = NiftiMasker(Nifti1Image(np.ones((1, 2, 3), "u1"), np.eye(4)))
    result = run_evaluation(make_pipeline(masker, SVC()), images)
    assert result.predictions.tolist() == run_evaluation().predictions.tolist()
    assert len(result.final_model.predict(list(images))) == len(X)


@pytest.mark.parametrize("name", ["Decoder", "DecoderRegressor", "FREMClassifier"])
def test_nilearn_decoder_error_suggests_pipeline(name):
    from nilearn import decoding

    with pytest.raises(ValueError, match=f"{name} runs its own .*NiftiMasker"):
        run_evaluation(getattr(decoding, name)(), ["image.nii"] * 24)


def test_target_copy_in_array_adds_note():
    control = run_evaluation(SVC(kernel="linear"), np.c_[X / 100, y], text_labels)
    target = run_evaluation(Ridge(), np.c_[X, np.cos(g)].astype("f4"), np.cos(g))
    assert control.score == 1
    for result in (control, target):
        assert result.notes[0].startswith("Column 6 of X is a copy of y")


def test_duplicates_within_group_are_accepted():
    assert run_evaluation(X=X[2 * g]).score > 0.5
    with pytest.raises(ValueError, match="exact duplicates"):
        run_evaluation(X=X[2 * g], groups=None)


def test_precomputed_kernel_is_indexed_on_both_axes():
    options = {"param_grid": {"C": [0.01, 1]}}
    result = run_evaluation(SVC(kernel="precomputed"), X @ X.T, **options)
    reference = run_evaluation(SVC(kernel="linear"), **options)
    assert result.predictions.tolist() == reference.predictions.tolist()


def test_classifier_is_detected_with_mixin_last():
    class Threshold(BaseEstimator, ClassifierMixin):
        def fit(self, X, y):
            pass

        def predict(self, X):
            return (X.mean(axis=1) > 0.3).astype(int)

    assert (
        run_evaluation(Threshold()).predictions.tolist()
        == (X.mean(axis=1) > 0.3).tolist()
    )


def test_classifier_is_detected_by_legacy_estimator_type():
    class Ones(BaseEstimator):
        _estimator_type = "classifier"

        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.ones(len(X), int)

    assert run_evaluation(Ones()).score == 0.5


def test_previous_fit_is_discarded():
    model = make_pipeline(StandardScaler(), LogisticRegression(warm_start=True))
    expected = run_evaluation(model).predictions.tolist()
    assert run_evaluation(model.fit(100 * X, 1 - y)).predictions.tolist() == expected


@pytest.mark.parametrize("width", [6, 120])
@pytest.mark.parametrize("last", [Ridge(copy_X=False), *MODELS])
def test_arguments_are_not_mutated(last, width):
    model = make_pipeline(StandardScaler(copy=False), last)
    features = np.tile(X, width // 6)
    options = {
        "cv": KFold(3, shuffle=True, random_state=np.random.RandomState(0)),
        "param_grid": {"standardscaler": [StandardScaler(copy=False), None]},
    }
    before = pickle.dumps((model, features, y, options))
    evaluate(model, features, y, **options).final_model  # noqa: B018
    audit(model, features, y, **options)
    permutation_test(model, features, y, n_permutations=2, **options)
    assert pickle.dumps((model, features, y, options)) == before
    features.flags.writeable = False
    assert np.isfinite(evaluate(model, features, y).score)


def test_dataframe_is_not_scaled_in_place():
    features = table.copy()
    model = make_pipeline(StandardScaler(copy=False), SVC())
    assert run_evaluation(model, features).final_model
    assert features.equals(table)


def test_unseeded_estimators_and_splitters_are_seeded():
    forest = make_pipeline(RandomForestClassifier(1))
    options = {"groups": None, "cv": KFold(3, shuffle=True)}
    first, repeated, other = (
        run_evaluation(forest, random_state=seed, **options).predictions.tolist()
        for seed in (0, 0, 1)
    )
    assert first == repeated != other
