"""From scikit-learn's fitted models to the arrays that `grading/classic.py` reads. A test holds the two equal."""

from typing import Any, NamedTuple

import numpy as np

from cpl_core.experiments.comparison.rivals.fitting import EstimatorPredictor, Odds, Predictor
from cpl_core.grading.classic import packed


class _Tree(NamedTuple):
    """All but the last are (nodes,), and `values` is (leaves, outputs). `output` is the first that it adds to."""

    is_leaf: np.ndarray
    inputs: np.ndarray
    left: np.ndarray
    right: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    output: int


def _forest(model: Any) -> tuple[list[_Tree], np.ndarray]:
    trees = [
        _Tree(
            tree.children_left < 0,
            tree.feature,
            tree.children_left,
            tree.children_right,
            tree.threshold,
            tree.value[tree.children_left < 0, 0] / len(model.estimators_),
            0,
        )
        for tree in (estimator.tree_ for estimator in model.estimators_)
    ]
    return trees, np.zeros(trees[0].values.shape[1])


def _boosting(model: Any) -> tuple[list[_Tree], np.ndarray]:
    """scikit-learn offers these trees under no public name. Of two classes it gives only the second's logit."""
    is_binary = len(getattr(model, "classes_", ())) == 2
    trees = [
        _Tree(
            own["is_leaf"] > 0,
            own["feature_idx"],
            own["left"],
            own["right"],
            own["num_threshold"],
            own["value"][own["is_leaf"] > 0, None],
            output,
        )
        for step in model._predictors
        for output, own in enumerate((tree.nodes for tree in step), start=is_binary)
    ]
    return trees, np.append([0.0] * is_binary, model._baseline_prediction)


def _distinct_leaves(trees: list[_Tree]) -> tuple[np.ndarray, np.ndarray]:
    """(distinct, outputs), and for each leaf of each tree its row there. Most of a forest's hold one class."""
    values = np.concatenate([tree.values for tree in trees], dtype=np.float32)
    # As bytes, rows sort far faster.
    _, firsts, rows = np.unique(values.view(f"V{values[0].nbytes}"), return_index=True, return_inverse=True)
    return values[firsts], rows.ravel()


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """To float32. An input has that type, so it falls on the same side."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _tree_arrays(trees: list[_Tree]) -> dict[str, np.ndarray]:
    """The distinct leaves come first, and all trees share them. Steps between nodes are short, and compress well."""
    leaves, rows = _distinct_leaves(trees)
    nodes = [np.column_stack([np.full(count := len(leaves), -1), np.arange(count), np.zeros(count, int)])]
    thresholds, roots = [np.zeros(count)], []
    ends = np.cumsum([len(tree.values) for tree in trees])
    for tree, own_rows in zip(trees, np.split(rows, ends[:-1]), strict=True):
        inner, places = np.flatnonzero(~tree.is_leaf), np.empty(len(tree.is_leaf), int)
        places[tree.is_leaf], places[inner] = own_rows, count + np.arange(len(inner))
        children = np.column_stack([tree.left[inner], tree.right[inner]])
        # scikit-learn lists a child after its parent.
        steps = np.where(tree.is_leaf[children], places[children], places[inner, None] - places[children])
        nodes.append(np.column_stack([tree.inputs[inner], steps]))
        thresholds.append(tree.thresholds[inner])
        roots.append((places[0], tree.output))
        count += len(inner)
    table = np.concatenate(nodes)
    # By columns, like numbers lie together.
    return packed(
        nodes=table.astype(np.int16 if np.abs(table).max() < 2**15 else np.int32, order="F"),
        thresholds=_rounded_down(np.concatenate(thresholds)),
        trees=np.array(roots, np.int32),
        leaves=leaves,
    )


def rival_arrays(fitted: Predictor) -> dict[str, np.ndarray]:
    if isinstance(fitted, Odds):
        return vars(fitted)
    assert isinstance(fitted, EstimatorPredictor)
    is_forest = hasattr(fitted.model, "estimators_")
    trees, start = (_forest if is_forest else _boosting)(fitted.model)
    arrays = _tree_arrays(trees) | {"start": start}
    if fitted.variance is not None:
        return arrays | {"variance": np.array([fitted.variance])}
    return arrays | {
        "classes": fitted.model.classes_.astype(np.int32),
        "are_logits": np.array([not is_forest]),
    }
