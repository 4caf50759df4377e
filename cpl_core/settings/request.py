"""What one command asks for: the data, the settings, the methods and seeds, and where they run."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from cpl_core.common.errors import listed
from cpl_core.own_code.reference import Name, Reference
from cpl_core.settings.data import DataSpec
from cpl_core.settings.strict import Strict
from cpl_core.settings.training import Settings


def _known_device(name: str) -> str:
    if name not in DEVICES and not re.fullmatch("cuda:[0-9]+", name):
        raise ValueError(f"it must be {listed(DEVICES)} or a card such as 'cuda:1'")
    return name


DEVICES = ("auto", "cpu", "cuda", "mps")
# One of those, or a card by its number: cuda:1.
Device = Annotated[str, AfterValidator(_known_device)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
STACK_HELP = "Train at most this many runs together, as one batched model. The default is as many as fit."


class TrainingRequest(Strict):
    """All that one `cpl train` says: each of these methods with each of these seeds."""

    data: DataSpec
    out: str
    methods: tuple[Name, ...] = ()
    seeds: tuple[Seed, ...] = (0,)
    settings: Settings = Settings()
    device: Device = "auto"
    umap: bool = True
    stack: int | None = Field(None, ge=1, description=STACK_HELP)

    def run_path(self, method: str | Reference, seed: int) -> Path:
        return Path(self.out).expanduser() / f"{method}-seed{seed}"

    def each_fold(self) -> list[Self]:
        return [
            self.model_copy(update={"data": data, "out": str(Path(self.out, folder))})
            for folder, data in self.data.each_fold().items()
        ]
