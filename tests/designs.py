"""Simulated studies of many designs, for the tests and for `make bench`.

Each takes a generator and the strength of a signal, which is 0 for noise and 1 for a
clear one, and returns the arguments of `permutation_test`.
"""

import re
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import RepeatedStratifiedKFold

from fmrilabs import permutation_test

WIDTH = 20
DESIGNS = {}
REFUSALS = "cannot reach 0.05|in one order|rows per group or block|Neighbouring rows"


def register_design(name):
    return lambda function: DESIGNS.setdefault(name, function)


def make_shared_noise(rng, ids):
    """Noise that the rows with one id have in common."""
    return rng.standard_normal((ids.max() + 1, WIDTH))[ids]


def make_study(rng, signal, y, noise, **options):
    """X is that noise, some of each row's own, and a pattern in proportion to y."""
    y = np.asarray(y)
    pattern = rng.choice([-0.6, 0.6], WIDTH)
    X = noise + rng.standard_normal((len(y), WIDTH))
    X += signal * np.outer((y - y.mean()) / y.std(), pattern)
    model = Ridge(30) if y.dtype == float else RidgeClassifier(30)
    return {"estimator": model, "X": X, "y": y, **options}


def repeat_ids(sizes):
    return np.repeat(np.arange(len(sizes)), np.asarray(sizes, np.intp))


def make_block_study(rng, signal, run_count, lengths, scrubbed=0, **options):
    blocks = repeat_ids(np.resize(lengths, run_count * len(lengths)))
    blocks = np.delete(blocks, rng.choice(len(blocks), scrubbed, replace=False))
    runs = blocks // len(lengths)
    flipped = rng.integers(0, 2, run_count)[runs] * (np.ptp(lengths) == 0)
    y = (blocks + flipped) % 2
    return make_study(
        rng, signal, y, make_shared_noise(rng, blocks), groups=runs, **options
    )


@register_design("People with 4 to 7 images, and one label")
def make_one_label_per_person(rng, signal):
    person = repeat_ids(rng.integers(4, 8, 24))
    return make_study(
        rng, signal, person % 2, make_shared_noise(rng, person), groups=person
    )


@register_design("People with trials in random order")
def make_random_trials(rng, signal):
    person = repeat_ids(rng.integers(8, 16, 12))
    y = rng.random(len(person)) < rng.uniform(0.3, 0.7, 12)[person]
    return make_study(rng, signal, y, make_shared_noise(rng, person), groups=person)


@register_design("Rare targets among trials; AUC")
def make_rare_targets(rng, signal):
    person = repeat_ids([30] * 10)
    y = rng.random(len(person)) < 0.1
    return make_study(
        rng, signal, y, make_shared_noise(rng, person), groups=person, scoring="roc_auc"
    )


@register_design("12 runs of two blocks, one volume scrubbed")
def make_scrubbed_pairs(rng, signal):
    return make_block_study(rng, signal, 12, [9, 9], scrubbed=1)


@register_design("8 runs of two blocks, intact")
def make_intact_pairs(rng, signal):
    return make_block_study(rng, signal, 8, [9, 9])


@register_design("8 runs of four blocks, a tenth scrubbed; accuracy")
def make_scrubbed_blocks(rng, signal):
    return make_block_study(rng, signal, 8, [9] * 4, scrubbed=29, scoring="accuracy")


@register_design("8 runs of long rests and short tasks")
def make_unequal_blocks(rng, signal):
    return make_block_study(rng, signal, 8, [12, 6] * 2)


@register_design("`cv` is a list of repeated stratified folds; accuracy")
def make_listed_splits(rng, signal):
    y = np.arange(30) % 2
    folds = RepeatedStratifiedKFold(n_repeats=3, random_state=rng.integers(99))
    return make_study(rng, signal, y, 0, cv=list(folds.split(y, y)), scoring="accuracy")


@register_design("`repeats=3`")
def make_repeated_folds(rng, signal):
    person = repeat_ids([2] * 22)
    return make_study(
        rng,
        signal,
        person % 2,
        make_shared_noise(rng, person),
        groups=person,
        repeats=3,
    )


@register_design("Age at two visits a person")
def make_two_visits(rng, signal):
    person = repeat_ids([2] * 30)
    age = rng.uniform(20, 80, 30)[person] + 2 * (np.arange(60) % 2)
    return make_study(rng, signal, age, make_shared_noise(rng, person), groups=person)


@register_design("A trait that runs in families of 1 to 5")
def make_families(rng, signal):
    family = repeat_ids(rng.integers(1, 6, 25))
    y = rng.standard_normal(25)[family] + 0.4 * rng.standard_normal(len(family))
    return make_study(rng, signal, y, make_shared_noise(rng, family), groups=family)


@register_design("Age in 12 people, who all differ in visits")
def make_unequal_visits(rng, signal):
    person = repeat_ids(rng.permutation(np.arange(3, 15)))
    age = rng.uniform(20, 80, 12)[person] + 0.2 * np.arange(len(person)) % 3
    return make_study(
        rng, 1.5 * signal, age, make_shared_noise(rng, person), groups=person
    )


@register_design("Five visits, with X and y drifting apart in each person")
def make_drifting_visits(rng, signal):
    person, visit = repeat_ids([5] * 20), np.arange(100) % 5 - 2.0
    y = rng.standard_normal(20)[person] * visit + 0.3 * rng.standard_normal(100)
    return make_study(
        rng, signal, y, make_shared_noise(rng, person) * visit[:, None], groups=person
    )


@register_design("The same, each from a common baseline")
def make_diverging_visits(rng, signal):
    person, visit = repeat_ids([5] * 20), np.arange(100) % 5
    y = rng.standard_normal(20)[person] * visit + 0.3 * rng.standard_normal(100)
    noise = make_shared_noise(rng, person) * visit[:, None]
    return make_study(rng, 2 * signal, y, noise, groups=person)


@register_design("Ratings of one sequence of stimuli, in 12 people")
def make_shared_sequence(rng, signal):
    person = repeat_ids([8] * 12)
    y = np.tile(rng.permutation(8), 12) + 0.5 * rng.standard_normal(96)
    return make_study(rng, signal, y, make_shared_noise(rng, person), groups=person)


@register_design("Ratings that rise and fall again, in 12 people")
def make_symmetric_sequence(rng, signal):
    person = repeat_ids([5] * 12)
    y = np.tile([0, 1, 2, 1, 0], 12) + 0.1 * rng.standard_normal(60)
    return make_study(rng, signal, y, make_shared_noise(rng, person), groups=person)


def make_random_walks(rng, signal, run_count):
    walks = rng.standard_normal((run_count, 40, 1 + WIDTH)).cumsum(axis=1)
    y, *noise = walks.reshape(40 * run_count, -1).T
    runs = repeat_ids([40] * run_count)
    return make_study(rng, 9 * signal, y, np.transpose(noise), groups=runs)


@register_design("Four runs, in which X and y wander")
def make_four_random_walks(rng, signal):
    return make_random_walks(rng, signal, 4)


@register_design("Two such runs")
def make_two_random_walks(rng, signal):
    return make_random_walks(rng, signal, 2)


@register_design("Three runs, in which X and y drift from a common baseline")
def make_diverging_runs(rng, signal):
    run, time = repeat_ids([40] * 3), np.arange(120) % 40 / 10
    y = rng.standard_normal(3)[run] * time + 0.5 * rng.standard_normal(120)
    return make_study(
        rng, 6 * signal, y, make_shared_noise(rng, run) * time[:, None], groups=run
    )


@register_design("Three runs of four doses, each given for a block")
def make_doses(rng, signal):
    block = repeat_ids([9] * 12)
    dose = rng.permuted(np.tile(np.arange(4.0), (3, 1)), axis=1).ravel()[block]
    return make_study(
        rng, 2 * signal, dose, make_shared_noise(rng, block), groups=block // 4
    )


@register_design("8 such runs, a tenth scrubbed; absolute error")
def make_scrubbed_doses(rng, signal):
    block = np.delete(repeat_ids([4] * 32), rng.choice(128, 13, replace=False))
    dose = rng.permuted(np.tile(np.arange(4.0), (8, 1)), axis=1).ravel()[block]
    options = {"groups": block // 4, "scoring": "neg_mean_absolute_error"}
    return make_study(rng, signal, dose, make_shared_noise(rng, block), **options)


@register_design("Age in 12 people, whose visits are `blocks` of 1 to 6 images")
def make_visits_as_blocks(rng, signal):
    visit = repeat_ids(rng.integers(1, 7, 36))
    person = visit // 3
    age = rng.uniform(20, 80, 12)[person] + visit % 3
    noise = make_shared_noise(rng, person) + make_shared_noise(rng, visit)
    return make_study(rng, 2 * signal, age, noise, groups=person, blocks=visit)


@register_design("People who each visit two of three scanners")
def make_travelling_subjects(rng, signal):
    person = repeat_ids([2] * 40)
    scanner = np.concatenate([rng.permutation(3)[:2] for _ in range(40)])
    noise = make_shared_noise(rng, person) + make_shared_noise(rng, scanner)
    return make_study(rng, signal, person % 2, noise, groups=person, strata=scanner)


@register_design("Low y has four images, and the rest one; absolute error")
def make_larger_groups_at_low_y(rng, signal):
    y = rng.standard_normal(36)
    person = repeat_ids(np.where(y < -0.4, 4, 1))
    options = {"groups": person, "scoring": "neg_mean_absolute_error"}
    return make_study(rng, signal, y[person], make_shared_noise(rng, person), **options)


@register_design("Images fall steadily as y rises; R²")
def make_group_size_trend(rng, signal):
    y = rng.standard_normal(30)
    person = repeat_ids(np.clip(4 - 2 * y + rng.standard_normal(30), 1, 9).astype(int))
    return make_study(
        rng, signal, y[person], make_shared_noise(rng, person), groups=person
    )


@register_design("Patients have five images and controls one; one changes label")
def make_larger_patient_groups(rng, signal):
    person = repeat_ids([5, 1] * 12)
    y = (person % 2 == 0) & (np.arange(len(person)) > 1)
    return make_study(rng, signal, y, make_shared_noise(rng, person), groups=person)


@register_design("Sites as `groups`, people as `blocks`")
def make_site_groups(rng, signal):
    person = repeat_ids([4] * 40)
    y, site = rng.permutation(40)[person] % 2, person // 10
    noise = make_shared_noise(rng, person) + make_shared_noise(rng, site)
    return make_study(rng, signal, y, noise, groups=site, blocks=person)


@register_design("The same, for a number")
def make_numeric_site_groups(rng, signal):
    person = repeat_ids(rng.integers(1, 5, 40))
    y, site = rng.standard_normal(40)[person], person // 10
    noise = make_shared_noise(rng, person) + make_shared_noise(rng, site)
    return make_study(rng, signal, y, noise, groups=site, blocks=person)


def make_sorted_sites(rng, signal, *roles):
    site = repeat_ids([20] * 5)
    y = np.arange(100) % 20 < 4 + 3 * site
    return make_study(
        rng, signal, y, 2 * make_shared_noise(rng, site), **dict.fromkeys(roles, site)
    )


@register_design("Sites as `strata`, with 20 to 80% patients")
def make_site_strata(rng, signal):
    return make_sorted_sites(rng, signal, "strata")


@register_design("The same sites, as `groups` and `strata`")
def make_held_out_sites(rng, signal):
    return make_sorted_sites(rng, signal, "groups", "strata")


@register_design("Four such sites, each sorted by age")
def make_sorted_ages(rng, signal):
    site = repeat_ids([25] * 4)
    age = np.sort(rng.standard_normal((4, 25))).ravel() + site / 2
    return make_study(
        rng, 2 * signal, age, make_shared_noise(rng, site), groups=site, strata=site
    )


@register_design("7 runs of two blocks, as `groups` and `strata`")
def make_runs_as_strata(rng, signal):
    arguments = make_block_study(rng, signal, 7, [9, 9])
    return arguments | {"strata": arguments["groups"]}


def add_variant(name, make, **options):
    DESIGNS[name] = lambda rng, signal: make(rng, signal) | options


add_variant(
    'Trials in random order, `permute="within"`', make_random_trials, permute="within"
)
add_variant(
    'Rare targets, `permute="within"`; AUC', make_rare_targets, permute="within"
)
add_variant(
    'Three runs of four doses, `permute="within"`', make_doses, permute="within"
)
add_variant(
    'One sequence of stimuli, `permute="within"`',
    make_shared_sequence,
    permute="within",
)
add_variant(
    '7 runs of two blocks, `permute="within"`', make_runs_as_strata, permute="within"
)
add_variant(
    "Sites sorted by label, people as `blocks`", make_held_out_sites, blocks=range(100)
)


@register_design("20 trials a person, most of them rated 0")
def make_tied_ratings(rng, signal):
    person = repeat_ids([20] * 20)
    y = (rng.random(400) < 0.15) * rng.integers(1, 6, 400).astype(float)
    return make_study(rng, signal, y, make_shared_noise(rng, person), groups=person)


@register_design("Four visits, in which some people become patients, and X drifts")
def make_converters(rng, signal):
    person, visit = np.divmod(np.arange(120), 4)
    y = visit >= rng.permutation(np.tile([0, 2, 4], 10))[person]
    noise = make_shared_noise(rng, person) + np.outer(visit, rng.standard_normal(WIDTH))
    return make_study(rng, signal, y, noise, groups=person)


def make_fixed_order(
    rng, signal, block_count, reversed_count=0, slope=1, declared=(), block_size=6
):
    """8 runs of alternating blocks. ``declared`` may hold "strata" and "blocks"."""
    block = repeat_ids([6] * 8 * block_count)
    run, rows = block // block_count, np.arange(len(block))
    drift = np.outer(rows % (6 * block_count) / 6, slope * rng.standard_normal(WIDTH))
    y = (block + (run < reversed_count)) % 2
    columns = {"strata": run, "blocks": rows // block_size}
    options = {name: columns[name] for name in declared}
    return make_study(rng, signal, y, drift, groups=run, **options)


DESIGNS["One order of two blocks in every run, and X drifts"] = partial(
    make_fixed_order, block_count=2
)
DESIGNS["The same, with four blocks"] = partial(make_fixed_order, block_count=4)
DESIGNS["One order of two blocks in 7 of 8 runs, and X drifts"] = partial(
    make_fixed_order, block_count=2, reversed_count=1
)
DESIGNS["The same, with volumes as `blocks`"] = partial(
    make_fixed_order, block_count=2, reversed_count=1, declared=["blocks"], block_size=1
)
DESIGNS["One order of four blocks, runs as `strata`, and a weak drift"] = partial(
    make_fixed_order, block_count=4, slope=0.1, declared=["strata"]
)
DESIGNS["The same, with volumes as `blocks` and no `strata`"] = partial(
    make_fixed_order, block_count=4, slope=0.1, declared=["blocks"], block_size=1
)


@register_design("One order of two blocks in 6 of 8 runs, and X drifts")
def make_unbalanced_orders(rng, signal):
    return make_fixed_order(rng, signal, 2, reversed_count=2)


@register_design("Two conditions a person, with one image of each")
def make_paired_images(rng, signal):
    person = repeat_ids([2] * 16)
    noise = make_shared_noise(rng, person)
    return make_study(rng, signal, np.arange(32) % 2, noise, groups=person)


@register_design("Held-out sites with 20% patients, in random order")
def make_unsorted_sites(rng, signal):
    site = repeat_ids([25] * 4)
    y = rng.permuted(np.tile(np.arange(25) < 5, (4, 1)), axis=1).ravel()
    noise = make_shared_noise(rng, site)
    return make_study(rng, signal, y, noise, groups=site, strata=site)


@register_design("20 sites of 3 to 12 people, as `strata`")
def make_small_sites(rng, signal):
    site = repeat_ids(rng.integers(3, 13, 20))
    y = rng.random(len(site)) < rng.uniform(0.2, 0.8, 20)[site]
    return make_study(rng, signal, y, 2 * make_shared_noise(rng, site), strata=site)


@register_design("15 patients and 25 controls, `repeats=5`; accuracy")
def make_matched_repeats(rng, signal):
    return make_study(rng, signal, np.arange(40) < 15, 0, repeats=5, scoring="accuracy")


# Their default test is refused, in most or all studies.
UNTESTABLE = [
    make_random_trials,
    make_rare_targets,
    make_unequal_blocks,
    make_unequal_visits,
    make_two_random_walks,
    make_diverging_runs,
    make_doses,
    make_larger_groups_at_low_y,
    make_held_out_sites,
    make_runs_as_strata,
    *(make for make in DESIGNS.values() if isinstance(make, partial)),
]
# Their sequences are few or alike, so the default test has little power.
LOW_POWER = [
    make_shared_sequence,
    make_symmetric_sequence,
    make_four_random_walks,
    make_site_groups,
    make_numeric_site_groups,
    make_unbalanced_orders,
]


def simulate_pvalues(make, signal, study_count, n_permutations=19):
    """Each simulated study's p-value, or NaN if its design is refused."""
    pvalues = np.full(study_count, np.nan)
    for seed in range(study_count):
        arguments = make(np.random.default_rng([seed, 1]), signal)
        try:
            test = permutation_test(
                **arguments, n_permutations=n_permutations, random_state=seed
            )
        except ValueError as error:
            if not re.search(REFUSALS, str(error)):
                raise
        else:
            pvalues[seed] = test.pvalue
    return pvalues
