"""Each sample's loss, written out: under vmap, torch's own forms fall back to a loop over the runs."""

from torch import Tensor


def surprise(log_p: Tensor, labels: Tensor) -> Tensor:
    """(B,): -log P(y), for (B, K) log-probabilities and (B,) class indices."""
    return -log_p.gather(1, labels[:, None])[:, 0]


def divergence(log_target: Tensor, log_model: Tensor) -> Tensor:
    """(B,): KL(target ‖ model) between the rows of two (B, K) log-distributions."""
    return (log_target.exp() * (log_target - log_model)).sum(dim=1)
