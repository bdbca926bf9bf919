"""The worksheet reads tables as they are published, and matches their rows by id."""

import io
import re
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from book import WORKSHEET, read_lab
from fmrilabs.worksheet.cohort import read_cohort
from fmrilabs.worksheet.fields import FieldError
from fmrilabs.worksheet.files import read_tables
from fmrilabs.worksheet.numbers import MISSING_CODES, detect_notation, parse_numbers
from fmrilabs.worksheet.study import Study
from fmrilabs.worksheet.suggestions import list_columns

FIELDS = {"outcome": "dx", "outcome_is": "auto", "person": "id", "features": "?h_*"}
FIELDS |= dict.fromkeys(["person_in_features", "visit", "family", "site"], "")
FIELDS |= {"confounds": ""}
IDS = [f"sub-{number:02}" for number in range(40)]
FEATURES = ["lh_a", "lh_b", "lh_c", "rh_a", "rh_b", "rh_c"]
rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame({"id": IDS, "dx": ["déprimé", "control"] * 20})
PEOPLE["age"] = rng.integers(20, 45, 40)
SCANS = pd.DataFrame(rng.normal(2.5, 0.2, (40, 6)).round(3), columns=FEATURES)
SCANS["rh_c"] = (SCANS["rh_c"] * 10_000 - 25_000).round(1)
SCANS.insert(0, "id", IDS)
CLEAN = PEOPLE.merge(SCANS)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
TWO_VISITS = pd.concat([SCANS, SCANS.assign(lh_a=SCANS["lh_a"] + 1)], ignore_index=True)


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_study(*contents, **fields):
    """Save each table, text or bytes as a file, and read them as the worksheet does."""
    names = [f"file{index}.csv" for index in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        Path(name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    return Study(read_tables(names[0], ", ".join(names[1:])), FIELDS | fields)


def assert_is_clean(study):
    assert_allclose(study.X, CLEAN[FEATURES])
    assert list(study.y) == list(CLEAN["dx"])


def replace_cells(table, column, rows, value):
    table = table.astype({column: object})
    table.loc[rows, column] = value
    return table


def write_workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return buffer.getvalue()


def format_with_thousands_separator(table, separator, decimal_mark, delimiter):
    marks = str.maketrans(",.", separator + decimal_mark)
    text = table[FEATURES].map(lambda value: f"{value:,}".translate(marks))
    return table.assign(**text).to_csv(index=False, sep=delimiter)


SAVED_FORMS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "thousands commas": format_with_thousands_separator(CLEAN, ",", ".", ","),
    "thousands points": format_with_thousands_separator(CLEAN, ".", ",", ";"),
    "thousands spaces": format_with_thousands_separator(CLEAN, "\u202f", ",", "\t"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "Windows encoding": CSV.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": CSV.replace(",", "\t").encode("utf-16"),
    "workbook": write_workbook(codes=PEOPLE[:2], data=CLEAN),
    "carriage returns": CSV.replace("\n", "\r"),
    "spaces": CSV.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CSV),
    "empty rows": CSV.replace("\nsub-07", "\n\n,,,,,,,,\nsub-07") + ",,,,,,,,\n",
    "empty columns": CSV.replace("\n", ",,\n"),
    "title cells": "My study,,,,,,,,\nSaved,today,,,,,,,\n" + CSV,
    "comments": f"sep=,\n# Exported today\n{CSV}End of export\n",
    "totals": CSV + "Total,,1,1,1,1,1,1,1\n",
    "minus signs": CSV.replace(",-", ",−"),
    "reordered": CLEAN[::-1],
    "upper-case header": CLEAN.rename(columns=str.upper),
    "index saved twice": CLEAN.reset_index(names="Unnamed: 0").to_csv(),
    "unused name twice": CLEAN.assign(a=1, b=2).rename(
        columns={"a": "age", "b": "age"}
    ),
    "comma in a name": CLEAN.rename(columns={"lh_a": "lh_a, b"}).to_csv(sep="\t"),
    "R's write.table": CLEAN.to_csv(sep=" ", index_label=False, quoting=2),
    "description row": CSV.replace(
        "\n", "\n" + ",".join(["Its meaning"] * 9) + "\n", 1
    ),
    "label case": replace_cells(CLEAN, "dx", [1, 3], " Control"),
    "label form": replace_cells(CLEAN, "dx", [0], normalize("NFD", "déprimé")),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_all_file_formats_parse_to_same_study(form):
    study = load_study(SAVED_FORMS[form])
    assert_is_clean(study)
    assert list(study.X.index) == IDS


def test_three_digit_decimal_comma_requires_semicolon_delimiter():
    table = CLEAN.drop(columns="rh_c")
    options = {"index": False, "decimal": ",", "float_format": "%.3f"}
    assert_allclose(load_study(table.to_csv(sep=";", **options)).X, table[FEATURES[:5]])
    with pytest.raises(FieldError, match=r"holds '2,\d{3}' for sub-00.* thousands"):
        load_study(table.to_csv(sep="\t", **options))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ",")]),
    st.sampled_from([1, 2, 4]),
)
def test_unambiguous_numbers_round_trip(integers, marks, digit_count):
    values = np.array(integers) / 10**digit_count
    translation = str.maketrans({",": marks[0], ".": marks[1]})
    cells = [f"{value:,.{digit_count}f}".translate(translation) for value in values]
    assert_allclose(parse_numbers(cells, detect_notation(cells, "\t")), values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.replace("sub-02,déprimé,", "sub-02,"), "line 4 has 8 cells"),
        (CSV.replace("sub-02,", "sub-02,1,"), "line 4 has 10 cells"),
        (CSV.replace("sub-02,", 'sub-02,"'), "quotes on line 4"),
        ("", "participants_file: Cannot read file0.csv: it has no table"),
        (write_workbook(data=CLEAN)[:900], "not an intact Excel workbook"),
        (CSV.replace("lh_b", "lh_a"), "two columns 'lh_a'"),
        (replace_cells(CLEAN, "lh_a", [7], "2 mm"), "'lh_a' holds '2 mm' for sub-07"),
        (replace_cells(CLEAN, "lh_a", [7], "inf"), "'lh_a' holds 'inf' for sub-07"),
        (replace_cells(CLEAN, "lh_a", [7], "2,5"), "'lh_a' holds '2,5' for sub-07"),
        (replace_cells(CLEAN, "age", [7], "89+"), r"'age' holds '89\+' for sub-07"),
        (replace_cells(CLEAN, "dx", [7, 9], "ctrl"), "dx 'ctrl' .* sub-07, sub-09"),
    ],
    ids=range(11),
)
def test_invalid_table_error_names_cause(content, message):
    with pytest.raises(FieldError, match=message):
        load_study(content, confounds="age")


def test_only_used_rows_and_columns_are_validated():
    table = replace_cells(CLEAN, "lh_a", [0], "failed")
    table = replace_cells(table, "age", [1], "unknown")
    assert len(load_study(table, row_filter="id != 'sub-00'").X) == 39


@pytest.mark.parametrize(
    ("field", "text", "nearest"),
    [
        ("outcome", "dxx", "dx"),
        ("person", "ids", "id"),
        ("confounds", "lh_a, agee", "age"),
        ("features", "lh_a, rh-b*", "rh_b"),
        ("row_filter", "ag < 3", "age"),
        ("row_filter", "dx == 'contrl'", "control"),
    ],
)
def test_unknown_name_error_suggests_closest_match(field, text, nearest):
    with pytest.raises(
        FieldError, match=rf"^{field}: .*nearest names are \['{nearest}'"
    ):
        load_study(CSV, **{field: text})


def test_names_allow_outer_whitespace_and_inner_commas():
    table = CLEAN.assign(**{"SEX_ID (1=m, 2=f)": [1, 1, 2, 2] * 10})
    study = load_study(table, outcome=" dx ", confounds=" SEX_ID (1=m, 2=f) ,age")
    assert list(study.confounds) == ["SEX_ID (1=m, 2=f)", "age"]
    assert len(read_tables(" file0.csv ", " ")) == 1
    with pytest.raises(FieldError, match=r"^features_file: .*are \['file0.csv'\]"):
        read_tables("file0.csv", "file.csv")


@pytest.mark.parametrize("code", ["-", "#NULL!", "n/a", "-9999", "-999.0", "", "skip"])
@pytest.mark.parametrize("column", ["dx", "age"])
def test_missing_value_code_drops_rows(column, code):
    table = replace_cells(CLEAN, column, range(8), code)
    study = load_study(table, confounds="age", missing_codes=f"{MISSING_CODES}, skip")
    assert study.dropped == {f"no value for {column}": IDS[:8]}
    assert study.y.nunique() == 2
    assert list(study.confounds["age"]) == list(CLEAN["age"][8:])


def test_missing_value_code_in_features_becomes_nan():
    study = load_study(replace_cells(CLEAN, "lh_a", [3], -9999))
    assert np.argwhere(study.X.isna()).tolist() == [[3, 0]]


def test_age_ranges_and_site_codes_are_categorical():
    table = CLEAN.assign(age=["22-25", "26-30", "31+", "31+"] * 10, site=[1, 2] * 20)
    study = load_study(table, confounds="age, site", site="site")
    assert set(study.confounds["age"]) == {"22-25", "26-30", "31+"}
    assert set(study.confounds["site"]) == {"1", "2"}


@pytest.mark.parametrize(
    ("expression", "query"),
    [
        ("age < 33", "age < 33"),
        ("dx = 'Control' AND `age` >= 30", "dx == 'control' and age >= 30"),
        ("25 < age < 40 or lh_a > 2.6", "25 < age < 40 or lh_a > 2.6"),
        ('id not in ["sub-01", "sub-02"]', "id not in ['sub-01', 'sub-02']"),
    ],
)
def test_row_filter_selects_from_all_files(expression, query):
    table = PEOPLE.assign(outcome=np.arange(40))
    study = load_study(table, SCANS, row_filter=expression, outcome="outcome")
    assert list(study.X.index) == list(CLEAN.query(query)["id"])


@pytest.mark.parametrize("text", ["age <", "age", "dx != 1", "age == 'x'", "age > 99"])
def test_invalid_row_filter_raises_error(text):
    with pytest.raises(FieldError, match=r"^row_filter: "):
        load_study(CSV, row_filter=text)


def test_feature_selection_excludes_non_feature_columns():
    table = CLEAN.assign(flat=5, scan_id=range(40), remarks="fine").reset_index(
        names="Unnamed: 0"
    )
    study = load_study(table.to_csv(), features="", confounds="age")
    assert list(study.X) == FEATURES
    assert study.unused["constant"] == ["flat"]
    assert study.unused["text"] == ["remarks"]


def test_demographic_columns_are_features_only_if_named():
    table = CLEAN.assign(sex=[0, 0, 1, 1] * 10, sitenum=np.arange(40) // 10)
    study = load_study(table, features="")
    assert list(study.X) == FEATURES
    assert study.unused["age, sex or site"] == ["age", "sex", "sitenum"]
    assert list(load_study(table, features="age, lh_a").X) == ["age", "lh_a"]


def test_confound_copy_is_excluded_from_features():
    study = load_study(CLEAN.assign(eTIV=CLEAN["rh_c"]), confounds="eTIV")
    assert list(study.X) == FEATURES[:5]
    assert study.unused["a copy of a confound"] == ["rh_c"]


def test_constant_column_after_filter_is_not_confound_or_family():
    table = CLEAN.assign(sex=[1, 1, 2, 2] * 10)
    study = load_study(table, confounds="sex, age", row_filter="sex == 1")
    assert list(study.confounds) == ["age"]
    assert study.notes == ["sex was constant, so it was not a confound."]
    with pytest.raises(FieldError, match=r"^family: Every row has the same sex"):
        load_study(table, family="sex", row_filter="sex == 1")


def test_single_class_cohort_raises_field_error():
    study = load_study(CLEAN[:20], positive_class="control")
    CLEAN[21::2].to_csv("new.csv", index=False)
    with pytest.raises(FieldError, match=r"^new_participants_file: .*'control' in"):
        read_cohort(study, "new.csv", "")


def test_mostly_empty_column_is_excluded_from_demographics():
    table = CLEAN.assign(age_at_mprage=CLEAN["age"][:5], **{"M/F": ["M", "F"] * 20})
    assert list(load_study(table).demographics) == ["age", "M/F"]


def test_row_filter_compares_numeric_codes_as_text():
    table = CLEAN.assign(dx=["0", "1"] * 19 + ["pending"] * 2)
    with pytest.raises(FieldError, match=r"row_filter to: dx != 'pending'$"):
        load_study(table, outcome_is="classes")
    assert list(load_study(table, row_filter="dx != 'pending'").y) == ["0", "1"] * 19
    assert len(load_study(table, row_filter="dx in ['0', '1']").y) == 38
    with pytest.raises(FieldError, match=r"^row_filter: "):
        load_study(table, row_filter="dx in ['0', 1]")


@pytest.mark.parametrize(
    ("name", "template"),
    [("participant_id", "sub-IXI{:03}"), ("Subject", "IXI{:03}-Guys-0828-T1")],
)
def test_person_named_first_column_is_used_as_id(name, template):
    scans = SCANS.assign(id=[template.format(n) for n in range(40)])
    scans = scans.rename(columns={"id": name})
    study = load_study(PEOPLE.assign(id=range(40)), scans[::-1])
    assert_allclose(study.X.loc[map(str, range(40))], CLEAN[FEATURES])


def test_freesurfer_tables_are_joined_by_id():
    left = SCANS[["id", *FEATURES[:3]]].rename(columns={"id": "lh.aparc.thickness"})
    right = SCANS[["id", *FEATURES[3:]]].rename(columns={"id": "rh.aparc.thickness"})
    left["eTIV"] = right["eTIV"] = np.arange(40.0)
    study = load_study(PEOPLE, left, right[::-1], confounds="eTIV", features="")
    assert_is_clean(study)
    assert list(study.confounds["eTIV"]) == list(range(40))
    study = load_study(PEOPLE, left, right[1:], features="")
    assert list(study.X) == [*FEATURES[:3], "eTIV", *FEATURES[3:]]
    assert study.dropped == {"no match in file2.csv": ["sub-00"]}
    same_names = right.set_axis(["id", *FEATURES[:3], "eTIV"], axis=1)
    assert_is_clean(load_study(PEOPLE, left, same_names, features="lh_*"))


def test_unmatched_rows_are_listed_without_error():
    extra = pd.DataFrame({"id": ["no_file", "no_file", None], "dx": list("abc")})
    study = load_study(pd.concat([PEOPLE[1:], extra, PEOPLE[1:2]]), SCANS)
    assert study.dropped == {
        "no id": ["(blank)"],
        "no match in the features file": ["no_file", "no_file"],
        "no match among participants": ["sub-00"],
        "a repeated line": ["sub-01"],
    }
    assert_allclose(study.X, CLEAN[FEATURES][1:])


def test_records_conflict_only_in_used_columns():
    people = pd.concat([PEOPLE, PEOPLE[3:5].assign(age=60)])
    assert_is_clean(load_study(people, SCANS))
    study = load_study(people, SCANS, confounds="age")
    assert study.dropped == {"conflicting values": ["sub-03"] * 2 + ["sub-04"] * 2}
    assert len(study.X) == 38
    merged = load_study(people.merge(SCANS), confounds="age")
    assert merged.dropped == study.dropped
    assert_frame_equal(merged.X, study.X)


def test_unscanned_participants_allow_duplicate_ids():
    unscanned = pd.DataFrame({"id": "no_file", "dx": ["control", "déprimé"]})
    assert_is_clean(load_study(pd.concat([CLEAN, unscanned])))
    people = pd.concat([PEOPLE, unscanned])
    assert_is_clean(load_study(people, SCANS, row_filter="id != 'no_file'"))


@pytest.mark.parametrize(
    ("in_people", "in_scans"),
    [
        ("{:03}", "{}"),
        ("sub-{:07}", "{}"),
        ("{}", "sub-{:07}"),
        ("S{}", "s{}"),
        ("{}", "IXI{:03}-Guys-0828"),
        ("{}", "Leuven_1_{:07}"),
    ],
)
def test_ids_match_after_normalization(in_people, in_scans):
    people = PEOPLE.assign(id=[in_people.format(n) for n in range(85, 125)])
    scans = SCANS.assign(id=[in_scans.format(n) for n in range(85, 125)])
    study = load_study(people, scans[::-1])
    assert_allclose(study.X.loc[people["id"]], CLEAN[FEATURES])


def test_distinct_ids_in_one_file_are_not_merged():
    ids = ["007", "07", "7", "1_1", "11", "12E3", "12000", *map(str, range(100, 133))]
    study = load_study(PEOPLE.assign(id=ids), SCANS.assign(id=ids)[::-1])
    assert_allclose(study.X.loc[ids], CLEAN[FEATURES])


def test_row_numbers_are_not_used_as_ids():
    people = PEOPLE.assign(id=range(40))
    scans = SCANS.drop(columns="id").assign(code=range(40))[::-1].reset_index(drop=True)
    with pytest.raises(FieldError, match=r"^person_in_features: "):
        load_study(people, scans.to_csv())
    study = load_study(people, scans.to_csv(), person_in_features="code")
    assert_allclose(study.X.loc[map(str, range(40))], CLEAN[FEATURES])


@pytest.mark.parametrize(
    "template", ["{0}_ses-{1}", "{0}_ses-{1}.long.{0}", "{0}_MR{1}", "t{1}x.long.{0}"]
)
def test_visit_suffix_in_id_maps_to_same_person(template):
    scans = TWO_VISITS.assign(id=[template.format(i, n) for n in (1, 2) for i in IDS])
    joined = load_study(PEOPLE, scans)
    single = load_study(scans.assign(dx=[*PEOPLE["dx"]] * 2))
    assert_frame_equal(joined.X, single.X)
    assert list(joined.get_design()["groups"]) == sorted(IDS * 2)


def test_visit_join_does_not_duplicate_rows():
    visits = ["ses-1"] * 40 + ["ses-2"] * 40
    people = pd.concat([PEOPLE, PEOPLE]).assign(
        event=visits, dx=TWO_VISITS["lh_a"].array
    )
    in_ids = TWO_VISITS.assign(id=TWO_VISITS["id"] + "_" + visits)
    for scans in (TWO_VISITS.assign(event=visits), in_ids):
        study = load_study(people, scans[::-1], visit="event")
        assert len(study.X) == 80
        assert_allclose(study.y, study.X["lh_a"])
    with pytest.raises(FieldError, match="'sub-00' is on several rows"):
        load_study(people, SCANS)
    assert len(load_study(people, SCANS, row_filter="event == 'ses-1'").X) == 40
    assert len(load_study(PEOPLE, TWO_VISITS).X) == 80
    assert len(load_study(PEOPLE, TWO_VISITS.assign(session=visits)).X) == 80


def test_ambiguous_repeated_ids_raise_error():
    mistyped = replace_cells(SCANS, "id", [6], "sub-05")
    with pytest.raises(FieldError, match=r"^visit: .*repeated ids: sub-05\."):
        load_study(PEOPLE, mistyped)
    assert load_study(PEOPLE, mistyped, visit="id").person_count == 39
    with pytest.raises(FieldError, match=r"repeated ids: sub-00, .*'variable'"):
        load_study(PEOPLE, SCANS.melt("id"), features="value")
    scans = TWO_VISITS.assign(session=["baseline"] * 40 + ["later"] * 40)
    with pytest.raises(FieldError, match="no column 'event'"):
        load_study(PEOPLE.assign(event="baseline"), scans, visit="event")


def test_duplicate_scans_are_dropped():
    scans = SCANS.copy()
    scans.loc[[2, 5], FEATURES] = SCANS.loc[[0, 4], FEATURES].to_numpy()
    assert load_study(PEOPLE, scans).dropped == {
        "conflicting values": ["sub-04", "sub-05"],
        "copied features": ["sub-02"],
    }


def test_coincidentally_equal_rows_are_retained():
    answers = np.random.default_rng(0).integers(3, size=(100, 4))
    table = pd.DataFrame(answers, columns=["dx", *FEATURES[:3]]).reset_index(names="id")
    with pytest.raises(FieldError, match=r"^outcome_is: "):
        load_study(table)
    assert len(load_study(table, outcome_is="classes").X) == 100
    assert load_study(table, outcome_is="number").is_number


def test_design_is_derived_from_fields():
    people = PEOPLE.assign(site=list("AABB") * 10, family=np.arange(40) // 2)
    design = load_study(people, SCANS, site="site", family="site").get_design()
    assert list(design["blocks"]) == IDS
    assert list(design["groups"]) == list(design["strata"]) == list(people["site"])
    assert list(load_study(people, SCANS, family="site").get_design()["blocks"]) == IDS
    assert load_study(people, SCANS, family="family").get_design()["blocks"] is None
    with pytest.raises(FieldError, match="Each site has only one dx"):
        load_study(people.assign(site=["A", "B"] * 20), SCANS, site="site").get_design()
    with pytest.raises(FieldError, match="'sub-00' has two values of 'family'"):
        load_study(PEOPLE, TWO_VISITS.assign(family=range(80)), family="family")


def test_positive_class_is_required_unless_labels_are_0_and_1():
    assert load_study(CSV, positive_class="Control").get_positive_class() == "control"
    assert load_study(CLEAN.assign(dx=[0.0, 1.0] * 20)).get_positive_class() == "1"
    with pytest.raises(FieldError, match=r"^positive_class: .*from: 1, 2"):
        load_study(CLEAN.assign(dx=[1, 2] * 20)).get_positive_class()


def test_suggestions_list_columns_classes_and_patterns():
    load_study(PEOPLE, SCANS)
    columns = list_columns("file0.csv", "file1.csv")
    assert columns["participants"] == ["id", "dx", "age"]
    assert columns["classes"] == {"dx": ["control", "déprimé"]}
    assert columns["patterns"] == ["lh_*", "rh_*"]
    assert list_columns("absent.csv", "")["error"].startswith("participants_file: ")


def test_nifti_example_aligns_rows_with_images():
    pytest.importorskip("nilearn")
    from nibabel import Nifti1Image

    [recipe] = [c.source for c in read_lab(WORKSHEET).cells if c.id == "nifti-recipe"]
    [recipe] = re.findall(r"```python\n(.*?)```", recipe, re.DOTALL)
    atlas = np.pad(np.arange(1, 3, dtype=np.int16).repeat(4).reshape(2, 2, 2), 1)
    Nifti1Image(atlas, np.eye(4)).to_filename("atlas.nii.gz")
    for number in (2, 10):
        Nifti1Image(atlas * float(number), np.eye(4)).to_filename(f"{number}.nii")
    Path("images.csv").write_text("id,image\nsub-01,2.nii\nsub-00,10.nii\n")
    exec(recipe, {})
    study = load_study(PEOPLE, Path("features.csv").read_text(), features="")
    assert list(study.y) == ["déprimé", "control"]
    assert_allclose(study.X, [[10, 20], [2, 4]])

    Nifti1Image(np.ones((4, 4, 4, 5)), np.eye(4)).to_filename("2.nii")
    with pytest.raises(ValueError, match=r"2\.nii holds several volumes"):
        exec(recipe, {})
