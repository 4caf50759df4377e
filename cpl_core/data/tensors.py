"""Samples that go to a user's own network just as they are, one at a time from an array or a torch Dataset."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from cpl_core.common.errors import UserError

# Enough to notice a random change that one reading in fifty gets.
_SECOND_READINGS = 256


def as_array(values: Any) -> np.ndarray:
    """Anything array-like, or a tensor on any device and in any precision."""
    if hasattr(values, "detach"):
        is_half = values.is_floating_point() and values.element_size() < 4
        values = (values.float() if is_half else values).detach().cpu()
    return np.asarray(values)


@contextmanager
def same_draws() -> Iterator[None]:
    """For reading a Dataset, which may draw random numbers, without moving the training's generator."""
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield


def _digest(sample: np.ndarray) -> int:
    return int.from_bytes(hashlib.sha256(sample.tobytes()).digest()[:8])


class Tensors:
    """`read(i)` gives sample i. All have one `shape`, floats become float32, and none may change at random."""

    def __init__(self, read: Callable[[int], Any], count: int) -> None:
        self._read, self._count, digest = read, count, hashlib.sha256()
        self.sample_digests = np.empty(count, np.uint64)
        with same_draws():
            self.shape, self.dtype = self[0].shape, self[0].dtype
            for index in range(count):
                sample = self[index]
                if sample.shape != self.shape or sample.dtype.kind not in "biuf" or not sample.size:
                    raise UserError(
                        f"Sample {index} is {sample.dtype}, shaped {sample.shape}, and the first is shaped "
                        f"{self.shape}. All must be numbers in one shape: resize or pad them."
                    )
                if not np.isfinite(sample).all():
                    raise UserError(f"Sample {index} holds values that are not finite. Replace them.")
                digest.update(sample.tobytes())
                self.sample_digests[index] = _digest(sample)
            for index in np.linspace(0, count - 1, _SECOND_READINGS).astype(int).tolist():
                if _digest(self[index]) != self.sample_digests[index]:
                    raise UserError(
                        f"Sample {index} changes from one reading to the next, so the scores would be of altered "
                        "samples. Take the random changes out of the Dataset. To train with them, use augment= "
                        "for images, or make them in your own network while self.training is true."
                    )
        self.digest = f"{digest.hexdigest()}{self.shape}"

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> np.ndarray:
        sample = np.atleast_1d(as_array(self._read(int(index))))
        return sample.astype(np.float32, copy=False) if sample.dtype.kind == "f" else sample

    def batch(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """(B, *shape)"""
        return np.stack([self[row] for row in rows])

    def followed_by(self, others: Self) -> Self:
        count = len(self)
        return type(self)(lambda row: self[row] if row < count else others[row - count], count + len(others))
