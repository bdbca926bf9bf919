"""Each line of an audit equals the same analysis in plain scikit-learn."""

import imblearn.pipeline
import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fmrilabs import audit, evaluate
from fmrilabs.confounds import ConfoundRegressor
from fmrilabs.draw.audit import plot_shortcuts

rng = np.random.default_rng(0)
subjects = np.arange(60) // 3
y = subjects % 2
X = rng.standard_normal((20, 200))[subjects] + rng.standard_normal((60, 200))
model = make_pipeline(SelectKBest(k=10), SVC())


def test_audit_scores_match_sklearn():
    cv, sizes = StratifiedKFold(3), [2, 10, 50]
    grid = {"selectkbest__k": sizes}
    scores = audit(model, X, y, cv=cv, param_grid=grid).scores

    def score_pooled(model, X):
        return balanced_accuracy_score(y, cross_val_predict(model, X, y, cv=cv))

    search = GridSearchCV(model, grid, cv=cv, scoring="balanced_accuracy")
    best = max(score_pooled(make_pipeline(SelectKBest(k=k), SVC()), X) for k in sizes)
    assert scores["honest"] == pytest.approx(score_pooled(search, X))
    assert scores["in-sample"] == pytest.approx(search.fit(X, y).score(X, y))
    assert scores["tuning without nesting"] == pytest.approx(best)
    selected = SelectKBest(k=10).fit_transform(X, y)
    actual = audit(model, X, y, cv=cv).scores["preprocessing on all rows"]
    assert actual == pytest.approx(score_pooled(SVC(), selected))


def test_ungrouped_variant_changes_only_groups():
    result = audit(model, X, y, groups=subjects, cv=4)
    assert result.score == evaluate(model, X, y, groups=subjects, cv=4).score
    assert result.scores["ignoring groups"] == evaluate(model, X, y, cv=4).score
    assert min(result.optimism.values()) > 0.1


def test_inapplicable_variants_are_skipped_with_reason():
    result = audit(SVC(), X, y)
    assert list(result.scores) == ["honest", "in-sample"]
    assert len(result.skipped) == 3
    assert "no groups were given" in repr(result)
    assert "no groups were given" in result._repr_html_()


def test_search_wrapping_pipeline_is_skipped_with_reason():
    result = audit(GridSearchCV(model, {"selectkbest__k": [2, 5]}, cv=2), X, y, cv=2)
    assert "Pass param_grid" in result.skipped["preprocessing on all rows"]


def test_audit_finds_pipeline_inside_last_step_search():
    cv, grid = StratifiedKFold(3), {"svc__C": [0.1, 10]}
    search = GridSearchCV(model, grid, cv=cv, scoring="balanced_accuracy")
    actual = audit(search, X, y, cv=cv).scores
    plain = audit(model, X, y, cv=cv, param_grid=grid).scores
    assert actual["preprocessing on all rows"] == plain["preprocessing on all rows"]


def test_audit_finds_pipeline_inside_wrapper():
    inner, target = make_pipeline(SelectKBest(f_regression), Ridge()), X[:, 0] + y
    wrapped = TransformedTargetRegressor(inner, transformer=StandardScaler())
    actual, plain = (audit(each, X[:, 1:], target).scores for each in (wrapped, inner))
    assert actual == pytest.approx(plain)
    assert actual["preprocessing on all rows"] > actual["honest"] + 0.3


@pytest.mark.parametrize("sampler", [RandomOverSampler(), SMOTE(), SMOTETomek()])
def test_oversampling_all_rows_inflates_score(sampler):
    rng = np.random.default_rng(2)
    noise, rare = rng.standard_normal((80, 30)), np.arange(80) < 15
    pipeline = imblearn.pipeline.make_pipeline(StandardScaler(), sampler, SVC())
    scores = audit(pipeline, noise, rare).scores
    assert scores["honest"] < 0.62
    assert scores["preprocessing on all rows"] > 0.85


def make_confounded_study():
    rng = np.random.default_rng(1)
    labels = np.arange(120) % 2
    table = pd.DataFrame({"motion": 2 * labels + rng.standard_normal(120)})
    table["scanner"] = rng.choice(["GE", "Philips", "Siemens"], 120)
    return (
        np.outer(table.motion, np.ones(30)) + rng.standard_normal((120, 30)),
        labels,
        table,
    )


def test_audit_scores_confound_baseline_and_both_removals():
    features, labels, table = make_confounded_study()
    result = audit(SVC(), features, labels, confounds=table)
    coded = pd.get_dummies(table).to_numpy(float)
    both = np.c_[coded, features]
    remover = ConfoundRegressor(range(4))
    in_folds = evaluate(make_pipeline(remover, SVC(gamma=0.03)), both, labels).score
    global_fit_score = evaluate(
        SVC(gamma=0.03), remover.fit_transform(both), labels
    ).score
    fixed = audit(SVC(gamma=0.03), features, labels, confounds=table).scores
    assert fixed["confounds removed in each fold"] == pytest.approx(in_folds)
    assert fixed["confounds removed on all rows"] == pytest.approx(global_fit_score)
    assert min(result.score, result.scores["confounds alone"]) > 0.75 > in_folds
    assert "confounds alone" not in result.optimism
    for same in (dict(table), table.to_numpy(), table.astype({"scanner": "category"})):
        assert audit(SVC(), features, labels, confounds=same).scores == result.scores


def test_confound_removal_accepts_nan_features():
    features, labels, table = make_confounded_study()
    features[::7, 3] = np.nan
    pipeline = make_pipeline(SimpleImputer(), SVC())
    scores = audit(pipeline, features, labels, confounds=table.motion).scores
    assert scores["confounds removed in each fold"] < 0.65 < scores["honest"]


def test_shuffled_control_detects_confound_leakage():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    confound = 3 * labels + rng.standard_normal(200)
    features = rng.integers(0, 2, (200, 8)).astype(float)
    tree = audit(RandomForestClassifier(20), features, labels, confounds=confound)
    linear = audit(RidgeClassifier(), features, labels, confounds=confound)
    control = "confounds removed from shuffled features"
    assert max(tree.score, linear.scores[control]) < 0.6
    assert (
        min(tree.scores["confounds removed in each fold"], tree.scores[control]) > 0.8
    )
    assert control not in tree.optimism


def test_shuffled_control_scores_chance_with_true_signal():
    features, labels, table = make_confounded_study()
    scores = audit(
        RidgeClassifier(),
        features + 9 * labels[:, None],
        labels,
        confounds=table.scanner,
    ).scores
    assert scores["confounds removed in each fold"] > 0.95
    assert scores["confounds removed from shuffled features"] < 0.62


def test_cross_site_r_equals_unstratified_r():
    site = np.arange(60) % 3
    features, target = X[:, :5] + site[:, None], X[:, 0] + 3 * site
    result = audit(Ridge(), features, target, strata=site, scoring="r")
    expected = evaluate(
        Ridge(), features, target, cv=result.evaluation.splits, scoring="r"
    )
    assert result.scores["scoring across sites"] == pytest.approx(expected.score)


def test_invalid_confound_error_names_column():
    features, labels, table = make_confounded_study()
    for message, invalid in {
        "'motion' of confounds is missing .* row 5": table.mask(
            table == table.motion[5]
        ),
        "'scanner' of confounds is missing .* row 0": table.assign(scanner=None),
        "'motion' of confounds holds 120 distinct strings": table.astype(str),
        "different indexes": table[::-1],
        "no columns": table[[]],
    }.items():
        with pytest.raises(ValueError, match=message):
            audit(SVC(), features, pd.Series(labels), confounds=invalid)


@pytest.mark.parametrize("held_out", [False, True])
def test_audit_with_strata_scores_site_baseline(held_out):
    rng, site = np.random.default_rng(3), np.arange(120) // 30
    labels = np.arange(120) % 30 < np.where(site % 2, 24, 6)
    noise = rng.standard_normal((120, 20)) + 2 * rng.standard_normal((4, 20))[site]
    groups = site if held_out else None
    scores = audit(SVC(), noise, labels, strata=site, groups=groups).scores
    assert scores["site alone"] == pytest.approx(0.8, abs=0.02)
    assert scores["honest"] == pytest.approx(0.5, abs=0.1)
    assert held_out or scores["scoring across sites"] > 0.7


def test_audit_plot_title_reports_result():
    result = audit(model, X, y, groups=subjects)
    ax = result.plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == list(result.scores)
    assert f"honest score is {result.score:#.3g}" in repr(ax.figure)
    unbiased_axes = plot_shortcuts({"honest": 0.5, "ignoring groups": 0.4}, "r2")
    assert "No shortcut improves" in repr(unbiased_axes.figure)
