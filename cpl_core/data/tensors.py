"""Samples that go to a user's own network just as they are, one at a time from an array or a torch Dataset."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from cpl_core.errors import UserError


def as_array(values: Any) -> np.ndarray:
    """Anything array-like, or a tensor on any device and in any precision."""
    if hasattr(values, "detach"):
        is_half = values.is_floating_point() and values.element_size() < 4
        values = (values.float() if is_half else values).detach().cpu()
    return np.asarray(values)


@contextmanager
def same_draws() -> Iterator[None]:
    """A Dataset may change its samples at random. Outside a training step it must do so alike each time."""
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield


class Tensors:
    """`read(i)` gives sample i. All have one `shape`, and floats become float32."""

    def __init__(self, read: Callable[[int], Any], count: int) -> None:
        self._read, self._count, digest = read, count, hashlib.sha256()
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
