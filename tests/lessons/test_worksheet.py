"""The worksheet's numbers are right, and its report's sentences agree with them."""

import csv
import io
import re
from base64 import b64decode
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, recall_score

from fmrilabs.simulate import classes, leaks
from fmrilabs.worksheet.cohort import read_cohort
from fmrilabs.worksheet.fields import FieldError
from fmrilabs.worksheet.numbers import MISSING_CODES
from fmrilabs.worksheet.wording import MAE, format_pvalue, write_verdict
from monte_carlo import assert_mean_above
from worksheet_runner import execute_worksheet


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_table(name, X, y, first_id=0, **columns):
    table = pd.DataFrame(X).add_prefix("roi_").assign(diagnosis=y, **columns)
    table.index = [f"s{first_id + index:03}" for index in range(len(table))]
    table.to_csv(name, index_label="participant_id")
    return table


def decode_link(link):
    return b64decode(re.search('base64,(.*?)"', link)[1]).decode("utf-8-sig")


def run_worksheet(X, y, columns=None, **fields):
    """Return the worksheet's names, with the report as ``html`` and as ``text``."""
    save_table("study.csv", X, y, **columns or {})
    defaults = {"site": "", "confounds": "", "positive_class": ""}
    names = execute_worksheet(participants_file="study.csv", **defaults | fields)
    if "report" in names:
        names["html"] = decode_link(names["report"].link)
        body = names["html"].partition("<body>")[2]
        names["text"] = " ".join(unescape(re.sub("<.*?>", " ", body)).split())
    return SimpleNamespace(**names)


def format_expected_estimate(result, name=None):
    name = name or result.scoring
    text = "{:.3f} (95% CI {:.3f} to {:.3f})"
    return text.format(result.scores[name], *result.intervals[name]).replace("-", "−")


@pytest.mark.parametrize(
    ("score", "interval", "pvalue", "count", "expected"),
    [
        (0.8, (0.7, 0.9), 0.001, 999, "This is above chance, and better"),
        (0.6, (0.5004, 0.7), 0.05, 999, "but the interval includes chance"),
        (0.5004, (0.4, 0.6), 0.01, 999, "no more accurate than a guess"),
        (0.55, (0.45, 0.65), 0.051, 999, "cannot rule out a score as high as 0.650"),
        (0.6, (0.51, 0.7), 0.08, 999, "This is inconclusive"),
        (0.3, (0.2, 0.4), 0.99, 999, "whole interval lies at or below chance"),
        (0.9, (0.8, 0.95), 0.1, 9, "Too few permutations"),
    ],
)
def test_conclusion_matches_printed_values(score, interval, pvalue, count, expected):
    result = SimpleNamespace(
        scoring="s", score=score, interval=interval, chance={"s": 0.5}
    )
    assert expected in write_verdict(result, pvalue, count)


def test_pvalue_rounding_never_yields_significance_or_zero():
    assert format_pvalue(0.0503) == "p = 0.05030"
    assert format_pvalue(0.0001) == "p < 0.001"


def test_simulated_study_is_labeled_and_default_codes_match_reader():
    names = execute_worksheet("count-classes")
    assert "197 simulated people" in str(names["sample_section"])
    assert names["missing_codes"] == MISSING_CODES


def test_released_worksheet_runs(capsys):
    source = Path(__file__).with_name("released_worksheet.txt").read_text("utf-8")
    names = {}
    exec(source.replace("n_permutations = 999", "n_permutations = 19"), names)
    assert "dropped 3 with no match in the features file" in capsys.readouterr().out
    assert names["result"].interval[0] > 0.5
    assert len(names["held_out"]) == 197


def test_null_study_is_reported_as_nonsignificant():
    run = run_worksheet(*classes.patients(np.random.default_rng(0), 60, 300))
    assert run.test.pvalue > 0.05
    assert (
        f"accuracy was {format_expected_estimate(run.result)}, where chance is 0.500"
        in run.text
    )
    assert "not significantly better" in run.text
    assert "this ranking may be noise" in run.text
    assert "300 features in 60 people, read from study.csv" in run.text
    for word in ("site", "confound", "simulated", "Nested", "cohort", "Snoek", "()"):
        assert word not in run.text


def test_strong_signal_scores_match_sklearn():
    X, y = classes.patients(np.random.default_rng(0), 100, 6, effect=3)
    X[7, 2], age = -40, np.arange(100)
    labels = np.where(y, "AD", "CN")
    fields = {"positive_class": "AD", "row_filter": "age < 90", "features": "roi_*"}
    run = run_worksheet(X, labels, {"age": age}, **fields, repeats=2, random_state=7)
    X, labels, scores = X[:90], labels[:90], []
    for train, test in run.result.splits:
        predicted = clone(run.pipeline).fit(X[train], labels[train]).predict(X[test])
        sensitivity = recall_score(labels[test], predicted, pos_label="AD")
        scores.append([balanced_accuracy_score(labels[test], predicted), sensitivity])
    sizes = [len(test) for _, test in run.result.splits]
    expected = np.average(scores, axis=0, weights=sizes)
    assert [run.result.score, run.result.scores["sensitivity"]] == pytest.approx(
        expected
    )
    for sentence in [
        "This is above chance",
        "With diagnosis = AD as the positive class",
        f"sensitivity was {format_expected_estimate(run.result, 'sensitivity')}",
        "the condition “age < 90”",
        "10 records with values outside the filter",
        "5-fold cross-validation, repeated 2 times",
        "The random seed was 7",
        "SDs away s007 roi_2 −40",
        f"People {sum(labels == 'AD')} {sum(labels == 'CN')} 90",
        f"age {age[:90][labels == 'AD'].mean():.1f} (",
    ]:
        assert sentence in run.text

    # scikit-learn's output rises with CN, the last class, so the signs are reversed.
    model = clone(run.pipeline).fit(X, labels)
    weights = pd.read_csv(io.StringIO(decode_link(run.weights_section.blocks[-1].link)))
    weights = weights.sort_values("feature")
    patterns = [np.corrcoef(x, -model.decision_function(X))[0, 1] for x in X.T]
    assert weights["weight"].tolist() == pytest.approx(-model[-1].coef_.ravel())
    assert weights["pattern"].tolist() == pytest.approx(patterns)
    assert weights["folds_with_same_sign"].iloc[0] == weights["folds"].iloc[0] == 5


@pytest.mark.parametrize(
    ("effect", "verdict"), [(0, "so we cannot show"), (5, "which is above chance")]
)
def test_report_states_whether_confound_explains_score(effect, verdict):
    X, y, motion = leaks.confounded(np.random.default_rng(0), 200, 30, 0.7, effect)
    columns = {"motion": motion, "sex": ["F", "M"] * 100}
    run = run_worksheet(X, y, columns, confounds="motion, sex", features="")
    assert "This is above chance" in run.text
    assert f"{format_expected_estimate(run.adjusted)}, {verdict}" in run.text
    assert ("significantly better than the confounds" in run.text) == bool(effect)
    audited = run.checks.scores["confounds removed in each fold"]
    assert run.adjusted.score == pytest.approx(audited)


def test_site_effects_do_not_inflate_score_and_sites_can_be_held_out():
    X, y, site = leaks.sites(np.random.default_rng(0), 50, 30, 1, 0.3)
    y[site == 0] = 0
    run = run_worksheet(X, y, {"centre": site}, site="centre")
    assert run.result.score < 0.6 < 0.7 < run.across.score
    assert run.across.score == pytest.approx(run.checks.scores["scoring across sites"])
    assert f"Across sites it was {format_expected_estimate(run.across)}" in run.text
    assert "0 50 not defined not defined 1 50" in run.text

    fields = {"site": "centre", "family": "centre", "repeats": 10}
    run = run_worksheet(X, X[:, 0] + y, {"centre": site}, **fields)
    assert run.per_site.score == pytest.approx(run.result.score)
    site_rows = run.sites_section.blocks[1].rows[1:5]
    assert all(re.fullmatch(r"\S+\d to \S+\d", row[3]) for row in site_rows)
    assert run.held_out.groupby("site")["fold"].nunique().max() == 1
    assert "4-fold cross-validation. All rows of a site" in run.text
    assert "In held-out sites" in run.text
    assert "in folds that split each site, the site alone gave" in run.text
    assert "held out whole" not in run.text


def test_single_site_omits_site_section():
    X, y = classes.patients(np.random.default_rng(0), 210, 6)
    run = run_worksheet(X, y, {"centre": "A"}, site="centre")
    assert run.sites_section is None
    assert "ithin-site" not in run.text
    assert "jackknife over 200 random bundles of people" in run.text


def test_narrow_range_site_text_matches_scores():
    rng, site = np.random.default_rng(0), np.r_[np.arange(120) % 4, 4]
    y = 20 * site + rng.standard_normal(121)
    X = (y / 20 + rng.standard_normal(5)[site])[:, None] + rng.normal(size=(121, 10))
    columns = {"site": site, "motion": rng.random(121)}
    run = run_worksheet(X, y, columns, site="site", confounds="motion", repeats=2)
    assert run.result.scores[MAE] < run.result.chance[MAE]
    for sentence in [
        "So the model's error was the larger",
        "leaves out 2 of 242 predictions (over all repeats)",
        "like the unadjusted score, is not clearly above chance",
        "a site of under eight was held out whole",
        "counting a site that was held out whole as one group for errors",
        "No shortcut, confounds removed",
    ]:
        assert sentence in run.text


def test_report_includes_permutation_test_notes():
    y = np.arange(40) // 5 % 2
    X = np.random.default_rng(0).standard_normal((40, 6)) + y[:, None]
    run = run_worksheet(X, y, {"family": np.arange(40) // 5}, family="family")
    assert run.text.count("The labels have only 70 arrangements") == 1


def test_negative_r2_is_not_reported_as_prediction():
    # A site effect that opposes the slope within sites misleads a pooled model.
    rng, site = np.random.default_rng(0), np.arange(120) % 4
    within = rng.standard_normal(120)
    X = (within + 3 * site)[:, None] + 0.3 * rng.standard_normal((120, 10))
    run = run_worksheet(X, 20 * site + within, {"site": site}, site="site")
    assert run.result.score < -1
    assert run.result.scores["r"] > 0.5
    assert f"within-site R² was −{-run.result.score:.3f}" in run.text
    assert "This is above chance" not in run.text
    assert "no more accurate than a guess" in run.text
    assert "correlate with the outcome, even though R²" in run.text


def test_regression_is_evaluated_on_external_cohort():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((140, 5))
    y = 50 + 10 * X[:, 0] + 3 * rng.standard_normal(140)
    X[rng.random(X.shape) < 0.05] = np.nan
    cohort = save_table("new.csv", X[100:], y[100:], first_id=100)
    cohort.iloc[:, ::-1].to_csv("new.csv", index_label="participant_id")
    fields = {"model": "tuned ridge", "new_participants_file": "new.csv"}
    fields |= {"row_filter": "participant_id != 's099'"}
    run = run_worksheet(X[:100], y[:100], {"site": [1, 2] * 50}, site="site", **fields)
    error = (run.held_out["truth"] - run.held_out["prediction"]).abs().mean()
    assert re.search(rf"error was {error:.2f} \(.*?\) in units of diagnosis", run.text)
    assert "Nested cross-validation chose the penalty" in run.text
    assert run.held_out["truth"].tolist() == pytest.approx(y[:99])

    frozen = clone(run.pipeline).set_params(**run.result.final_params)
    predicted = frozen.fit(X[:99], y[:99]).predict(X[100:])
    assert f"error was {abs(predicted - y[100:]).mean():.2f}" in run.text
    assert (
        f"(new.csv), within-site R² was {format_expected_estimate(run.external)}"
        in run.text
    )
    assert run.external.pvalue == 1 / 20

    save_table("new.csv", X[100:], y[100:], first_id=98)
    with pytest.raises(FieldError, match=r"^new_participants_file: .* too: s098\."):
        read_cohort(run.study, "new.csv", "")
    save_table("new.csv", X[100:, :4], y[100:], first_id=100)
    with pytest.raises(FieldError, match="features are missing: roi_4"):
        read_cohort(run.study, "new.csv", "")
    with pytest.raises(ValueError, match=r"^model: diagnosis is a number"):
        run_worksheet(X, y, model="linear SVM")


@pytest.mark.parametrize(
    ("model", "words"),
    [("logistic regression", "logistic regression"), ("linear SVM", "a linear kernel")],
)
def test_each_model_classifies_three_classes_and_is_named(model, words):
    y = np.arange(60) % 3
    X = np.random.default_rng(0).standard_normal((60, 3)) + 4 * np.eye(3)[y]
    run = run_worksheet(X, np.array(list("abc"))[y], model=model, n_permutations=1)
    assert run.result.score > 0.9
    assert "chance is 0.333" in run.text
    assert words in run.text
    favors_a = run.weights[run.weights["direction"].str.match(r"a |.* a$")]
    assert favors_a.query("feature == 'roi_0'")["weight"].min() > 0


def test_user_text_is_escaped_in_report_and_downloads():
    ids = ["=1+1", "@a", "-a", "+a", "a;=1", "007", *(f"s{n}" for n in range(24))]
    markup = "=<b>$\\x$ $"
    table = pd.DataFrame(np.random.default_rng(0).random((30, 2)), ids, [markup, "b"])
    table[f"{markup}y"] = [markup, "-1"] * 15
    table["site"] = [f"{markup}s"] * 16 + ["other"] * 14
    table.to_csv("<b>.csv", index_label="participant_id")
    fields = {"participants_file": "<b>.csv", "outcome": f"{markup}y", "features": ""}
    names = execute_worksheet(**fields, confounds="", positive_class=markup)
    html = decode_link(
        names["build_report"](names["study"], names["sections"], "<b>!").link
    )
    assert re.findall(r"<b>(?!Table|Figure)", html) == []
    assert "<p>&lt;b&gt;!</p>" in html
    assert not re.search(r"""(src|href)="(?!data:)""", html)

    assert f'"\'{markup}"' in decode_link(names["weights_section"].blocks[-1].link)
    text = decode_link(names["Download"](names["held_out"]).link)
    truth = {row["person"]: row["truth"] for row in csv.DictReader(io.StringIO(text))}
    kept = [*(f"'{name}" for name in ids[:4]), *ids[4:]]
    assert truth == dict(zip(kept, [f"'{markup}", "-1"] * 15, strict=True))


@pytest.mark.parametrize(
    ("n", "features", "prevalence", "effect"),
    [(30, 10, 0.5, 2), (30, 1000, 0.5, 5), (150, 1000, 0.15, 4), (150, 30, 0.1, 2)],
)
def test_default_model_handles_small_wide_and_imbalanced_studies(
    n, features, prevalence, effect
):
    rng, accuracies = np.random.default_rng(0), []
    study = n, features, prevalence, effect
    run = run_worksheet(*classes.patients(rng, *study), until="build-pipeline")
    for _ in range(10):
        model = clone(run.pipeline).fit(*classes.patients(rng, *study))
        X, y = classes.patients(rng, 300, features, 0.5, effect)
        accuracies.append(model.score(X, y))
    assert_mean_above(accuracies, 0.65)
