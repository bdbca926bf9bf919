"""What each penalty does to a weight when the features are orthonormal."""

import numpy as np

from fmrilabs import draw

unpenalized = np.linspace(0, 3, 301)
ax = draw.panels("Ridge scales a weight; lasso subtracts from it", height=4.4)
ax.figure.set_figwidth(5)  # Narrow, so that the text is legible on a phone.
ax.plot(unpenalized, unpenalized, ":", color=draw.NEUTRAL, label="no penalty")
penalties = {"ridge": (0, "--"), "lasso": (1, "-"), "elastic net": (0.5, "-.")}
for name, (l1_ratio, style) in penalties.items():
    penalized = np.maximum(unpenalized - l1_ratio, 0) / (2 - l1_ratio)
    ax.plot(unpenalized, penalized, style, label=name)
ax.set(xlabel="least-squares weight", ylabel="penalized weight, at λ = 1")
draw.legend_below(ax, columns=2)
