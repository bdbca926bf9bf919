"""The front page: one analysis of pure noise, with and without a leak."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fmrilabs import draw
from fmrilabs.simulate.features import noise_study
from fmrilabs.simulate.repeats import repeat


def run_study(rng: np.random.Generator) -> dict[str, float]:
    X, y = noise_study(rng, n=50, features=2000)
    select, classify = SelectKBest(k=20), SVC(kernel="linear")
    leaky = cross_val_score(classify, select.fit_transform(X, y), y)
    in_fold = cross_val_score(make_pipeline(select, classify), X, y)
    return {
        "Voxels chosen\non all the data": 100 * leaky.mean(),
        "Voxels chosen\non training data": 100 * in_fold.mean(),
    }


accuracies = repeat(run_study, 150)
leaky, in_fold = map(np.mean, accuracies.values())
ax = draw.panels(
    f"Pure noise decodes at {leaky:.0f}% with one leak, and {in_fold:.0f}% without",
    height=2.8,
)
draw.compare(ax, accuracies, label="cross-validated accuracy (%)", truth=50)
