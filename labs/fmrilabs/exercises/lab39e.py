"""Checks for the exercises of Lab 39e."""

import numpy as np

from .checking import Answer, parse_array, print_verdict, require_condition
from .confound_removal import ROW_COUNT, require_removal


@print_verdict
def check_centring(centre_sites: Answer) -> str:
    rng = np.random.default_rng(395)
    site = rng.choice(3, ROW_COUNT, p=[0.25, 0.35, 0.4])
    require_removal(centre_sites, site, rng.normal(0, 10, (3, 4))[site], "the site")
    return "the batch effect is gone, and nothing was learned from the test rows."


@print_verdict
def check_adjusting(gap_difference: Answer) -> str:
    rng = np.random.default_rng(396)
    for slope, expected in (-0.5, 8.0), (-0.3, -6.0), (-0.7, 0.0):
        is_patient = rng.permutation(1000) < 400
        # Both groups span the same ages, in whole years, so that matching is valid.
        quantile = rng.beta(1, 2, 1000)
        age = np.round(30 + 50 * np.where(is_patient, quantile, 1 - quantile))
        # The groups' slopes differ slightly, so extrapolating to age 0 is biased.
        difference = expected + 0.06 * (age - 55)
        gap = 25 + slope * age + difference * is_patient + rng.normal(0, 0.5, 1000)
        actual = parse_array(gap_difference(gap, age, is_patient), (), "one number")
        require_condition(
            abs(actual - expected) < 1.2,
            f"at the ages in this study the groups differ by about {expected:+.0f} "
            f"years, and you report {actual:+z.1f}.",
        )
    return "age is held equal, and the real difference is preserved."


@print_verdict
def check_recalibrating(clinic_probability: Answer) -> str:
    inputs = np.array([0.9, 0.6, 0.3, 0.05])
    for study, clinic in (0.5, 0.1), (0.3, 0.02), (0.2, 0.6):
        result = clinic_probability(inputs.copy(), study, clinic)
        outputs = parse_array(result, inputs.shape, "a probability for each one given")
        for probability, actual in zip(inputs, outputs, strict=True):
            # Bayes' rule: weight each class by the ratio of its two prevalences.
            positive_weight = probability * clinic / study
            negative_weight = (1 - probability) * (1 - clinic) / (1 - study)
            expected = positive_weight / (positive_weight + negative_weight)
            require_condition(
                abs(actual - expected) < 0.001,
                f"from a prevalence of {study:.0%} to {clinic:.0%}, a probability of "
                f"{probability} should become {expected:.3f}, not {actual:.3f}.",
            )
    return "the scan's evidence is kept, and the prevalence is the clinic's."
