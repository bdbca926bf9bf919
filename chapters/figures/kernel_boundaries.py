"""Three kernels on one class that surrounds another, each scored on new cases."""

import numpy as np
from sklearn.datasets import make_circles
from sklearn.svm import SVC

from fmrilabs import draw

X, y = make_circles(80, noise=0.2, factor=0.4, random_state=0)
new_cases = make_circles(1000, noise=0.2, factor=0.4, random_state=1)
grid = np.mgrid[-1.6:1.6:120j, -1.6:1.6:120j]
models = {
    "linear": SVC(kernel="linear"),
    "RBF, γ = 1": SVC(gamma=1),
    "RBF, γ = 300": SVC(gamma=300),
}

finding = "Too narrow a kernel memorizes the cases"
axes = draw.panels(finding, rows=3, height=9, sharex=True)
axes[0].figure.set_figwidth(4.5)  # Narrow, so that the text is legible on a phone.
for ax, (name, model) in zip(axes, models.items(), strict=True):
    score = model.fit(X, y).decision_function(grid.reshape(2, -1).T).reshape(120, 120)
    ax.contourf(*grid, score, [0, np.inf], colors="C1", alpha=0.2)
    ax.plot(*X[y == 0].T, "o", markersize=4, label="controls")
    ax.plot(*X[y == 1].T, "^", markersize=5, label="patients")
    scores = f"training {model.score(X, y):.0%}, test {model.score(*new_cases):.0%}"
    ax.set(title=f"{name}: {scores}", ylabel="voxel 2", aspect="equal")
axes[-1].set_xlabel("voxel 1")
draw.legend_below(axes[0])
