"""A fitted forest, boosting or ordinal logistic regression as plain arrays, which no later scikit-learn must read.

Every model scales its inputs by `mean` and `scale`. Then:

    slope, offsets    ordinal logistic regression
    nodes             (nodes, 3): the input that each tests, and its two children. In a leaf, -1 and its row of
                      `leaves`. A child is a node's place, or if it is negative, that many places further on
    thresholds        (nodes,)
    trees             (trees, 2): each one's root, and the first output that its leaves add to
    start             (outputs,): what the trees add to
    classes           those that the outputs stand for. With `are_logits`, a softmax makes them probabilities
    variance          in place of `classes`: the one output is a grade, and P a bell around it
    packed            an .npz file's bytes, which hold some of these arrays compressed
"""

import io
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from scipy.special import expit, softmax

Arrays = Mapping[str, np.ndarray]


def _add_leaves(
    vectors: np.ndarray,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    trees: np.ndarray,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    for root, first in trees:
        for row in range(len(vectors)):
            node = root
            while nodes[node, 0] >= 0:
                child = nodes[node, 1 if vectors[row, nodes[node, 0]] <= thresholds[node] else 2]
                node = child if child >= 0 else node - child
            for output in range(leaves.shape[1]):
                sums[row, first + output] += leaves[nodes[node, 1], output]


@cache
def _compiled() -> Callable[..., None]:
    import numba

    # A damaged file then gives an error, and reads nothing outside its arrays.
    return numba.njit(_add_leaves, boundscheck=True)


def packed(**arrays: np.ndarray) -> dict[str, np.ndarray]:
    np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **arrays)
    return {"packed": np.frombuffer(file.getvalue(), np.uint8)}


def unpacked(model: Arrays) -> Arrays:
    arrays = dict(model)
    if "packed" in arrays:
        arrays |= np.load(io.BytesIO(arrays.pop("packed").tobytes()))
    return arrays


def bell(grades: np.ndarray, variance: float, n_classes: int) -> np.ndarray:
    """(n, K)"""
    return softmax(-np.square(grades.reshape(-1, 1) - np.arange(n_classes)) / (2 * variance), axis=1)


def cumulative_odds(vectors: np.ndarray, slope: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(n, K), for K - 1 falling offsets."""
    return -np.diff(expit((vectors @ slope)[:, None] + offsets), prepend=1, append=0, axis=1)


def classic_p(model: Arrays, vectors: np.ndarray, n_classes: int) -> np.ndarray:
    """(n, K), for (n, inputs) in float32."""
    model = unpacked(model)
    vectors = np.ascontiguousarray((vectors - model["mean"]) / model["scale"])
    if "slope" in model:
        return cumulative_odds(vectors, model["slope"], model["offsets"])
    sums = np.tile(model["start"], (len(vectors), 1))
    _compiled()(vectors, *(model[name] for name in ("nodes", "thresholds", "trees", "leaves")), sums)
    if "variance" in model:
        return bell(sums, float(model["variance"][0]), n_classes)
    return (softmax(sums, axis=1) if model["are_logits"][0] else sums) @ np.eye(n_classes)[model["classes"]]
