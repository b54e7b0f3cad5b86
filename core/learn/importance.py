"""Breiman's out-of-bag permutation importance, with whole groups in or out of each tree's bag."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from ..assess.matrices import ratio
from ..work import Work
from .examples import Examples

_TREES, _MOST_ROWS, _MOST_TESTED = 200, 2000, 300


def out_of_bag_importance(examples: Examples, work: Work) -> NDArray:
    """The accuracy lost when a feature is shuffled, shape (features, 1 + classes): overall, and for each class."""
    groups = np.unique(examples.groups, return_inverse=True)[1]
    found = work.map(partial(_tree, examples, groups), range(examples.seed, examples.seed + _TREES))
    lost, tested = (np.sum(parts, axis=0) for parts in zip(*found, strict=True))
    return ratio(np.column_stack([lost.sum(axis=1), lost]), np.append(tested.sum(), tested))


def _tree(examples: Examples, groups: NDArray, seed: int) -> tuple[NDArray, NDArray]:
    rng, lost = np.random.default_rng(seed), np.zeros((examples.x.shape[1], examples.classes))
    drawn = np.bincount(rng.integers(groups.max() + 1, size=groups.max() + 1), minlength=groups.max() + 1)[groups]
    bag = rng.permutation(np.flatnonzero(drawn))[:_MOST_ROWS]
    out = examples[rng.permutation(np.flatnonzero(drawn == 0))[:_MOST_TESTED]]
    tree = DecisionTreeClassifier(max_features="sqrt", random_state=seed)
    tree.fit(examples.x[bag], examples.y[bag], (examples.balanced() * drawn)[bag])
    members, donors = np.eye(examples.classes)[out.y] * out.weights[:, None], rng.integers(len(examples), size=len(out))
    right = 1.0 * (tree.predict(out.x) == out.y) if len(out) else 0
    for feature in np.unique(tree.tree_.feature[tree.tree_.feature >= 0]) if len(out) else ():
        x = out.x.copy()
        x[:, feature] = examples.x[donors, feature]
        lost[feature] = (right - (tree.predict(x, check_input=False) == out.y)) @ members
    return lost, members.sum(axis=0)
