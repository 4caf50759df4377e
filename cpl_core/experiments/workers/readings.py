"""Each process reads a data set once for a command."""

from functools import lru_cache

from cpl_core.data.dataset import Dataset
from cpl_core.data.sources import load_dataset
from cpl_core.settings import DataSpec


# A process can outlive a command, so `command_id` keeps it from training on data that was read for another.
@lru_cache(maxsize=10)
def _dataset(spec: DataSpec, command_id: str) -> Dataset:
    return load_dataset(spec)


def dataset_of(spec: DataSpec, command_id: str) -> Dataset:
    """Folds that are dealt here share one reading."""
    return _dataset(spec.model_copy(update={"fold": None}) if spec.folds else spec, command_id)
