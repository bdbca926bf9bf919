"""Each capstone study biases a naive analysis, and requires non-default fields."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fmrilabs import assignment, evaluate
from fmrilabs.confounds import ConfoundRegressor
from fmrilabs.simulate.studies import TRAPS
from fmrilabs.worksheet.fields import FieldError
from fmrilabs.worksheet.study import Study
from monte_carlo import assert_mean_above, assert_mean_is
from worksheet_runner import execute_worksheet


@pytest.fixture(scope="module", name="capstone_directory")
def write_capstone_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    assignment.write_capstone(directory, 12, seed=0)
    return directory


@pytest.fixture
def run_command(monkeypatch):
    def run_main(*arguments):
        monkeypatch.setattr("sys.argv", ["assignment", *map(str, arguments)])
        assignment.main()

    return run_main


def read_handouts(directory):
    return {path.name: path.read_bytes() for path in directory.glob("students/*")}


def score_fields(tables, **changes):
    """The score of the worksheet's ridge, when some fields differ from the solution."""
    study = Study(tables, assignment.SOLUTION | changes)
    steps = [StandardScaler(), RidgeClassifier(200, fit_intercept=False)]
    if count := study.confounds.shape[1]:
        steps.insert(0, ConfoundRegressor(range(count)))
    X = np.column_stack([study.confounds, study.X])
    return evaluate(make_pipeline(*steps), X, study.y, **study.get_design()).score


def test_worksheet_score_matches_answer_key(capstone_directory):
    key = (
        pd.read_csv(capstone_directory / "key.csv")
        .set_index("trap")
        .loc["motion"]
        .iloc[0]
    )
    prefix = capstone_directory / "students" / key["study"]
    files = {f"{k}_file": f"{prefix}-{k}.csv" for k in ("participants", "features")}
    with pytest.raises(FieldError):
        execute_worksheet(**files)
    names = execute_worksheet(
        "remove-confounds", **files, **assignment.SOLUTION, repeats=10
    )
    expected = key[["honest", "honest_from", "honest_to"]].tolist()
    adjusted = names["adjusted"]
    assert [adjusted.score, *adjusted.interval] == pytest.approx(expected, abs=6e-4)
    assert names["result"].score > key["honest_to"]


def test_answer_key_shows_each_leak_and_signal(capstone_directory):
    key = pd.read_csv(capstone_directory / "key.csv")
    noise, signal = key[~key["signal"]], key[key["signal"]]
    assert sorted(noise["trap"]) == sorted(signal["trap"]) == sorted(TRAPS)
    assert_mean_above(noise["naive"], 0.6)
    assert_mean_is(noise["honest"], 0.5, rounding=0.02)
    assert (signal["honest_from"] > 0.5).sum() >= 5


@pytest.mark.parametrize(
    ("trap", "incorrect_fields"),
    [
        ("repeat visits", {"person": "scan", "visit": "", "family": ""}),
        ("families", {"family": ""}),
        ("site", {"site": ""}),
        ("motion", {"confounds": ""}),
    ],
)
def test_incorrect_field_inflates_null_score(trap, incorrect_fields):
    rng = np.random.default_rng(1)
    studies = [assignment.simulate_tables(rng, trap, False) for _ in range(10)]
    assert_mean_above(
        [score_fields(tables, **incorrect_fields) for tables in studies], 0.58
    )
    assert_mean_is([score_fields(tables) for tables in studies], 0.5, rounding=0.02)


def test_symptom_regression_removes_true_signal():
    rng = np.random.default_rng(1)
    studies = [assignment.simulate_tables(rng, "families", True) for _ in range(5)]
    incorrect_fields = {"confounds": "mean_fd, symptom_score"}
    losses = [
        score_fields(each) - score_fields(each, **incorrect_fields) for each in studies
    ]
    assert_mean_above(losses, 0.1)


def test_study_assignment_depends_only_on_seed(
    capstone_directory, run_command, tmp_path
):
    handouts = read_handouts(capstone_directory)
    assert len(set(handouts.values())) == 24
    assert len({text.splitlines()[0] for text in handouts.values()}) == 2

    for seed in (0, 1):
        run_command(tmp_path / str(seed), "--students", 2, "--seed", seed)
    assert read_handouts(tmp_path / "0").items() < handouts.items()
    traps = [pd.read_csv(tmp_path / f"{seed}/key.csv")["trap"] for seed in (0, 1)]
    assert not traps[0].equals(traps[1])


def test_existing_files_are_not_overwritten(run_command, tmp_path, capsys):
    (tmp_path / "key.csv").write_text("mine")
    for directory, student_count, message in [
        (tmp_path, 1, "is not empty"),
        (tmp_path / "key.csv", 1, "Cannot write to"),
        (tmp_path / "new", 0, "--students must be from 1"),
    ]:
        with pytest.raises(SystemExit):
            run_command(directory, "--students", student_count, "--seed", 1)
        assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
