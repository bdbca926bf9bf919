"""Read a new cohort with the study's own fields, and report the frozen model on it."""

from ..validation import Evaluation
from .fields import FieldError, abbreviate_list, match_name
from .files import read_tables
from .matching import normalize_id
from .report import Section
from .results import add_scores
from .rows import index_columns
from .sample import describe_sample
from .study import Study
from .wording import join_words, write_verdict


def read_cohort(
    study: Study, participants_file: str, features_file: str
) -> Study | None:
    """Return the new cohort, with the study's features in the study's order."""
    tables = read_tables(participants_file, features_file, "new_")
    if not tables:
        return None
    columns = index_columns(tables)
    fields = study.fields | {"outcome_is": "number" if study.is_number else "classes"}
    # The frozen model needs no confounds, and a cohort may lack these columns.
    fields["confounds"] = ""
    absent = [
        r for r in ("visit", "family", "site") if not match_name(fields[r], columns)
    ]
    fields |= dict.fromkeys(
        [*absent, *(["family"] if study.holds_out_sites else [])], ""
    )
    try:
        cohort = Study(tables, fields, training=study)
    except FieldError as error:
        table = tables[-1 if str(error).startswith("features") else 0]
        raise FieldError(table.attrs["field"], f"In the new cohort, {error}") from None
    if positive := study.get_positive_class():
        cohort.fields["positive_class"] = positive
    known = set(study.X.index.map(normalize_id))
    if shared := [id for id in cohort.X.index.unique() if normalize_id(id) in known]:
        raise FieldError(
            tables[0].attrs["field"],
            f"These ids are in the study too: {abbreviate_list(shared)}. Remove them "
            "from the new cohort, or give them new ids if they are other people.",
        )
    if "site" in study.names and "site" in absent:
        # A model that was scored within sites needs strata, even for a single site.
        site = cohort.names["site"] = study.names["site"]
        cohort.table[site] = "new cohort"
        cohort.notes.append(f"With no column {site}, it is one site.")
    return cohort


def describe_cohort(
    cohort: Study, result: Evaluation, permutation_count: int
) -> Section:
    section = describe_sample(cohort, "New cohort")
    lead = f"For the frozen model in the new cohort ({join_words(cohort.files)})"
    pvalue = float("nan") if result.pvalue is None else result.pvalue
    add_scores(
        section, cohort, result, lead, write_verdict(result, pvalue, permutation_count)
    )
    return section
