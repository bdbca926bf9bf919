"""The shared check for answers that remove a confound from one fold."""

from collections.abc import Sized

import numpy as np

from .checking import Answer, parse_array, require_condition

ROW_COUNT = 303


def require_removal(
    answer: Answer, confound: np.ndarray, effect: np.ndarray, name: str
) -> None:
    """Require `answer(X, confound, train, test)` to remove `effect` without a leak."""
    signal = np.random.default_rng(0).standard_normal(effect.shape)
    X = signal + effect
    # Rows 0 to 2 are unused, so that no row index equals a site's number.
    test, train = np.split(np.arange(3, ROW_COUNT), [60])
    # Each test row duplicates a training row, so both must get the same features.
    originals = train[:60]
    X[test], confound[test] = X[originals], confound[originals]

    def call_answer() -> tuple[np.ndarray, np.ndarray]:
        result = answer(X.copy(), confound.copy(), train.copy(), test.copy())
        expected = "two arrays, with the shapes of X[train] and X[test]"
        require_condition(
            isinstance(result, Sized) and len(result) == 2, f"return {expected}."
        )
        X_train = parse_array(result[0], X[train].shape, expected)
        return X_train, parse_array(result[1], X[test].shape, expected)

    X_train, X_test = call_answer()
    X[test[0]] += 50
    new_train, new_test = call_answer()
    change = f"changing test row {test[0]} changed"
    require_condition(
        np.allclose(X_train, new_train), f"{change} the training features."
    )
    require_condition(
        np.allclose(X_test[1:], new_test[1:]), f"{change} other test rows."
    )
    for actual, expected in zip(X_train.T, signal[train].T, strict=True):
        require_condition(
            actual.std() > 0 and np.corrcoef(actual, expected)[0, 1] > 0.97,
            f"each training feature should lose the effect of {name}, and no more.",
        )
    require_condition(
        np.allclose(X_test, X_train[:60]),
        "a test row and an identical training row come out different.",
    )
