"""The one interface behind which tables, images and the other kinds of input differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cpl_core.data.images.levels import Levels
from cpl_core.data.images.sets import Images
from cpl_core.data.tensors import Tensors
from cpl_core.settings import Settings
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.data.dataset import Samples
    from cpl_core.runs.schema import RunInfo, SampleTexts
    from cpl_core.training.inputs.feeds import Feed

# Each is a module in cpl_core.training.inputs with a class `Inputs`, and the type that holds its samples.
KINDS: dict[str, type] = {"vectors": pd.DataFrame, "images": Images, "text": pd.Series, "tensors": Tensors}


@dataclass
class Preprocessing:
    """The front of an exported model. `prepare` takes batches like `examples`, and `frozen` what it gives."""

    examples: dict[str, "torch.Tensor"]
    prepare: Callable[..., "torch.Tensor"]
    frozen: "torch.nn.Module | None"
    # One that the run's network can be built for.
    feed: "Feed"
    # What a user must know to prepare the input.
    about: dict[str, object]
    has_any_length: bool = False


class Kind:
    """`inputs` are all the samples' inputs, in the type that `KINDS` names."""

    name: str
    # As in "This run takes …".
    title: str

    def digest(self, inputs: Any) -> Iterator[bytes]:
        """All that training sees of them."""
        raise NotImplementedError

    def joined(self, inputs: Any, others: Any) -> Any:
        """One set after the other, or None where they are not alike."""
        raise NotImplementedError

    def notes(self, inputs: Any) -> list[str]:
        return []

    def at_levels(self, inputs: Any, levels: Levels | None) -> Any:
        """As a run with this scale of brightness shows them."""
        return inputs

    def preview(self, inputs: Any, rows: np.ndarray, texts: "SampleTexts") -> bytes | None:
        """Fills in what the player shows of these rows, and returns any sheet of thumbnails."""
        raise NotImplementedError

    def examples(self, inputs: Any, firsts: dict[str, int]) -> pd.DataFrame | dict[str, np.ndarray]:
        """A few to look at before training. `firsts` holds a row of each class, by its name."""
        raise NotImplementedError

    def with_backbone(self, settings: Settings) -> Settings:
        """With the backbone filled in. One that does not suit this kind is an error."""
        raise NotImplementedError

    def gives_vectors(self, settings: Settings) -> bool:
        """Whether its feed holds one vector a sample. An MLP then trains on it, and so can a tree."""
        return settings.freeze

    def defaults(self, settings: Settings, inputs: Any) -> dict[str, object]:
        """For settings that are left open, where this kind has its own."""
        return {}

    def recipe(self, settings: Settings, samples: "Samples", training: np.ndarray) -> dict[str, object]:
        """The fields of `RunInfo` that say how inputs are prepared. `training` masks the samples that train."""
        raise NotImplementedError

    def recipe_notes(self, info: "RunInfo") -> list[str]:
        return []

    def width(self, info: "RunInfo") -> int | None:
        """The numbers in one prepared sample. None where only the built backbone knows."""
        return None

    def feed(
        self, inputs: Any, info: "RunInfo", settings: Settings, device: "torch.device", watcher: Watcher
    ) -> "Feed":
        raise NotImplementedError

    def preprocessing(self, info: "RunInfo", settings: Settings) -> Preprocessing:
        raise NotImplementedError


@cache
def kind_named(name: str) -> Kind:
    return import_module(f"cpl_core.training.inputs.{name}").Inputs()


def kind_of(inputs: object) -> Kind:
    return kind_named(next(name for name, holder in KINDS.items() if isinstance(inputs, holder)))
