"""From scikit-learn's fitted models to the arrays that `grading/classic.py` reads. A test holds the two equal."""

from typing import Any, NamedTuple

import numpy as np

from cpl_core.experiments.comparison.rivals import Fitted, Odds, Predictor


class _Tree(NamedTuple):
    """All but the last are (nodes,), and `values` is (nodes, outputs). `output` is the first that it adds to."""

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
            tree.value[:, 0] / len(model.estimators_),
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
            own["value"][:, None],
            output,
        )
        for step in model._predictors
        for output, own in enumerate((tree.nodes for tree in step), start=is_binary)
    ]
    return trees, np.append([0.0] * is_binary, model._baseline_prediction)


def rival_arrays(fitted: Predictor) -> dict[str, np.ndarray]:
    if isinstance(fitted, Odds):
        return vars(fitted)
    assert isinstance(fitted, Fitted)
    is_forest = hasattr(fitted.model, "estimators_")
    trees, start = (_forest if is_forest else _boosting)(fitted.model)
    roots, nodes, leaves = np.cumsum([0, *(len(tree.left) for tree in trees)])[:-1], [], 0
    for tree, root in zip(trees, roots, strict=True):
        places, leaves = leaves + tree.is_leaf.cumsum() - 1, leaves + tree.is_leaf.sum()
        nodes.append(
            np.column_stack(
                [
                    np.where(tree.is_leaf, -1, tree.inputs),
                    np.where(tree.is_leaf, places, root + tree.left),
                    root + tree.right,
                ]
            )
        )
    arrays = {
        "nodes": np.concatenate(nodes).astype(np.int32),
        "thresholds": np.concatenate([tree.thresholds for tree in trees]),
        "trees": np.column_stack([roots, [tree.output for tree in trees]]).astype(np.int32),
        "leaves": np.concatenate([tree.values[tree.is_leaf] for tree in trees]).astype(np.float32),
        "start": start,
    }
    if fitted.variance is not None:
        return arrays | {"variance": np.array([fitted.variance])}
    return arrays | {
        "classes": fitted.model.classes_.astype(np.int32),
        "are_logits": np.array([not is_forest]),
    }
