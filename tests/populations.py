"""Simulated studies whose fold models can be scored on the whole population."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier

from fmrilabs import compare, evaluate

SCORES = {
    "two classes": ["accuracy", "balanced_accuracy", "roc_auc"],
    "four classes": ["balanced_accuracy"],
    "numbers": ["r2", "r", "neg_mean_absolute_error"],
}
# The norm of the pattern, in units of the noise.
SIGNALS = {"none": 0, "weak": 0.5, "nearly perfect": 1.8}
LAYOUTS = ["one image", "several, label between", "several, label within", "strata"]
SITE_COUNT = 5
ERRORS = [
    "neg_mean_absolute_error",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
]
SMALL_SITES = {
    "5 sites of 6": [6] * 5,
    "20 sites of 6": [6] * 20,
    "One site of 40, and 5 of 6": [40] + [6] * 5,
}


class Population(NamedTuple):
    task: str
    signal: str
    layout: str
    width: int = 20

    def draw_sample(self, rng, person_count):
        """X, y and the person. With strata, the site is `person % SITE_COUNT`."""
        image_count = 4 if self.layout.startswith("several") else 1
        person = np.arange(person_count).repeat(image_count)
        units = np.arange(len(person)) if "within" in self.layout else person
        patterns = np.ones((4, self.width)) / np.sqrt(self.width)
        if self.task == "numbers":
            y = rng.standard_normal(units.max() + 1)[units]
            effect = np.outer(y, patterns[0]) * (2 if "perfect" in self.signal else 1)
        else:
            class_count = 2 if self.task == "two classes" else 4
            y = rng.permutation(units.max() + 1)[units] % class_count
            patterns[1::2] *= -1
            patterns[2:, 2::4] *= -1
            patterns[2:, 3::4] *= -1
            effect = patterns[y]
        X = rng.standard_normal((person_count, self.width))[person]
        X = (X + rng.standard_normal(X.shape)) / np.sqrt(2)
        X += SIGNALS[self.signal] * effect
        if self.layout == "strata":
            # Each 20 columns have the same offsets, so halves stay equally informative.
            offsets = np.random.default_rng(0).standard_normal((SITE_COUNT, 20))
            X += 0.5 * np.tile(offsets, self.width // 20)[person % SITE_COUNT]
            y = y + person % SITE_COUNT / 2 if self.task == "numbers" else y
        return X, y, person

    def evaluate(self, X, y, person, scoring=None):
        model = Ridge(20) if self.task == "numbers" else RidgeClassifier(20)
        strata = person % SITE_COUNT if self.layout == "strata" else None
        scoring = scoring or SCORES[self.task]
        return evaluate(model, X, y, groups=person, strata=strata, scoring=scoring)

    def compute_true_scores(self, model, X, y, person):
        """Textbook formulas, on so many new people that they are the population."""
        output = (X @ np.atleast_2d(model.coef_).T + model.intercept_).squeeze()
        site = person % SITE_COUNT * (self.layout == "strata")
        if self.task == "four classes":
            return [np.mean(output.argmax(axis=1) == y)]
        absolute_error = abs(y - output).mean()
        if self.task == "numbers":
            if site.any():
                sizes = np.bincount(site)
                y, output = (
                    v - (np.bincount(site, v) / sizes)[site] for v in (y, output)
                )
            r2 = 1 - np.mean((y - output) ** 2) / y.var()
            return [r2, np.corrcoef(y, output)[0, 1], -absolute_error]
        # Rows this far apart are different people from one site.
        lag = 4 * SITE_COUNT
        signs = (y[lag:] - y[:-lag]) * (output[lag:] - output[:-lag])
        accuracy = np.mean((output > 0) == y)
        return [accuracy, accuracy, np.sum(signs > 0) / np.count_nonzero(signs)]


def simulate_coverage(population, person_count, study_count):
    """For each score: whether each interval covers, and its width over that needed.

    The width needed is that of the narrowest fixed margin that covers 95%.
    """
    rng = np.random.default_rng(0)
    new_count = 3_000 if population.layout.startswith("several") else 10_000
    new_sample = population.draw_sample(rng, new_count)
    records = []
    for _ in range(study_count):
        result = population.evaluate(*population.draw_sample(rng, person_count))
        truths = [
            population.compute_true_scores(m, *new_sample) for m in result.fold_models
        ]
        limits = np.transpose(list(result.intervals.values()))
        records.append([list(result.scores.values()), np.mean(truths, axis=0), *limits])
    score, truth, low, high = np.transpose(records, (1, 2, 0))
    needed = 2 * np.quantile(abs(score - truth), 0.95, axis=1)
    ratios = np.median(high - low, axis=1) / needed
    is_covered = (low <= truth) & (truth <= high)
    outcomes = zip(is_covered, ratios, strict=True)
    return dict(zip(SCORES[population.task], outcomes, strict=True))


def simulate_small_site_coverage(site_sizes, study_count):
    """For each error, whether each interval covers. Sites shift both X and y.

    The truth is the error at new sites for those of under eight people, which the
    default folds hold out whole, and at the same site for the others.
    """
    rng, is_covered, new_count = np.random.default_rng(0), [], 2_000
    sites = np.repeat(np.arange(len(site_sizes)), site_sizes)
    new_sites = np.resize(sites, new_count)
    is_small = np.array(site_sizes)[new_sites] < 8
    new_sites[is_small] = len(site_sizes) + np.arange(is_small.sum())
    all_sites, n = np.r_[sites, new_sites], len(sites)
    for _ in range(study_count):
        offsets = 0.5 * rng.standard_normal((all_sites.max() + 1, 21))[all_sites]
        trait = rng.standard_normal(len(all_sites))
        X = (
            0.8 * trait[:, None]
            + rng.standard_normal((len(trait), 20))
            + offsets[:, 1:]
        )
        y = trait + 1.5 * offsets[:, 0]
        result = evaluate(Ridge(20), X[:n], y[:n], strata=sites, scoring=ERRORS)
        errors = np.array([m.predict(X[n:]) - y[n:] for m in result.fold_models])
        squared_error = np.mean(errors**2)
        truths = -np.array([abs(errors).mean(), squared_error, np.sqrt(squared_error)])
        low, high = np.transpose(list(result.intervals.values()))
        is_covered.append((low <= truths) & (truths <= high))
    return dict(zip(ERRORS, np.transpose(is_covered), strict=True))


def simulate_comparisons(population, person_count, study_count, scoring=None):
    """Whether `compare` separates two halves of X that are equally informative."""
    rng, is_significant = np.random.default_rng(0), []
    doubled = population._replace(width=2 * population.width)
    for _ in range(study_count):
        X, y, person = doubled.draw_sample(rng, person_count)
        results = [population.evaluate(x, y, person, scoring) for x in np.hsplit(X, 2)]
        is_significant.append(compare(*results).pvalue <= 0.05)
    return np.array(is_significant)
