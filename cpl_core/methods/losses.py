"""Each sample's loss, written out: under vmap, torch's own forms fall back to a loop over the runs."""

from torch import Tensor


def surprise(log_p: Tensor, labels: Tensor) -> Tensor:
    """(B,): -log P(y), for (B, K) log-probabilities and (B,) class indices."""
    return -log_p.gather(1, labels[:, None])[:, 0]


def divergence(log_target: Tensor, log_model: Tensor) -> Tensor:
    """(B,): KL(target ‖ model) between the rows of two (B, K) log-distributions."""
    return (log_target.exp() * (log_target - log_model)).sum(dim=1)


def sums_by_distance(values: Tensor, distances: Tensor, n_classes: int) -> Tensor:
    """(B, K): in each row of (B, n) `values`, the sum of those whose class distance, also (B, n), is 0, 1, …"""
    return values.new_zeros(len(values), n_classes).scatter_add(1, distances, values)
