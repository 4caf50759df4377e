"""Which samples a loader's batches hold, however it shuffles them or shares them among ranks."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from torch.utils.data import DataLoader, IterableDataset

from cpl_core.callbacks.leaving_alone import replaced
from cpl_core.common.errors import UserError


class _NotingSampler:
    """Stands in for a batch sampler, and notes the batches of its latest round."""

    def __init__(self, sampler: Any) -> None:
        self._sampler = sampler
        self.noted: list[list[int]] = []

    def __iter__(self) -> Iterator[Any]:
        self.noted = []
        return self._noting(iter(self._sampler), self.noted)

    @staticmethod
    def _noting(batches: Iterable[Any], noted: list[list[int]]) -> Iterator[Any]:
        for batch in batches:
            noted.append(list(batch) if isinstance(batch, Collection) else [])
            yield batch

    def __len__(self) -> int:
        return len(self._sampler)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_sampler"), name)


def _own_loader(loader: Any) -> Any:
    """Accelerate wraps torch's."""
    return getattr(loader, "base_dataloader", loader)


@contextmanager
def noting_ids(loader: Any) -> Iterator[None]:
    """It must begin before the loader's round does, since workers fetch ahead."""
    loader = _own_loader(loader)
    with ExitStack() as changes:
        has_indices = isinstance(loader, DataLoader) and not isinstance(loader.dataset, IterableDataset)
        if has_indices and not isinstance(loader.batch_sampler, _NotingSampler | None):
            sampler = _NotingSampler(loader.batch_sampler)
            changes.enter_context(replaced(loader, "batch_sampler", sampler))
            # Persistent workers keep the sampler that they started with.
            if getattr(loader, "_iterator", None) is not None:
                changes.enter_context(replaced(loader._iterator, "_index_sampler", sampler))
        yield


class SampleIds:
    """Of one round of a loader, batch by batch. An id is a sample's index in its Dataset, or its place in a stream."""

    def __init__(self, loader: Any, ranks: int) -> None:
        self._loader, self._ranks, self._batches, self._samples = _own_loader(loader), ranks, 0, 0
        sampler = getattr(self._loader, "batch_sampler", None)
        self._sampler = sampler if isinstance(sampler, _NotingSampler) else None

    @property
    def dataset_size(self) -> int | None:
        return None if self._sampler is None else len(self._loader.dataset)

    def next_batch(self, count: int) -> np.ndarray:
        """(count,)"""
        if self._sampler is not None:
            if self._loader.num_workers and not self._loader.in_order:
                raise UserError("With in_order=False, a loader does not tell which samples a batch holds.")
            ids = np.array(self._sampler.noted[self._batches], np.int64)
        elif self._ranks > 1:
            raise UserError(
                "On several ranks, the samples need a DataLoader that batches a Dataset with indices."
            )
        else:
            ids = np.arange(count) + self._samples
        if len(ids) != count:
            raise UserError(
                f"A batch of {len(ids)} samples gave features for {count}. "
                "Name a submodule that gives one row a sample, with layer=."
            )
        self._batches, self._samples = self._batches + 1, self._samples + count
        return ids
