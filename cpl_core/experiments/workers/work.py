"""Work that a study or a comparison shares out, and what a worker does with one task of it."""

import time
import warnings
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from cpl_core.training.footprint import data_bytes
from cpl_core.training.plans import SeedPlan
from cpl_core.watching import Note

# Each worker holds a CUDA context and a copy of the data. These limits are estimates, not measured on a card.
_MOST_PER_CARD, _FEWEST_FITS, _SMALL_DATA = 4, 20, 2**27
_REPORT_SECONDS = 1.0
Item = TypeVar("Item")
Result = TypeVar("Result")
# An item with its result, or with why it has none.
Outcome = tuple[Item, Result | str]
# Hears how many items' worth of a task is done.
OnProgress = Callable[[float], None]
# Takes a task's items on a device. It gives an outcome for each, and never raises.
Take = Callable[[list[Item], str, OnProgress], Iterable[Outcome[Item, Result]]]


@dataclass(frozen=True)
class Work(Generic[Item, Result]):
    """A task is a list of items. Doing one again after its worker died must do no harm."""

    title: str
    size: int
    device: str
    # Every worker can write there.
    folder: Path
    # The tasks, for so many workers.
    tasks: Callable[[int], list[list[Item]]]
    take: Take[Item, Result]
    # How many further items were done before, which count for the progress.
    done: int = 0
    # False for an item that only ever uses the CPU. The items of a task agree in it.
    needs_device: Callable[[Item], bool] = lambda item: True
    # Equal for items that share cached frozen features, which whichever task comes first computes.
    cache_key: Callable[[Item], Hashable] = lambda item: None
    # How many workers share each card.
    per_card: int = 1


def workers_per_card(fits: int, plans: Iterable[SeedPlan]) -> int:
    """Several for many small fits on vectors, where validating and recording on one core would leave the card idle."""
    is_small = all(plan.stacks and data_bytes(plan) <= _SMALL_DATA for plan in plans)
    return max(1, min(_MOST_PER_CARD, fits // _FEWEST_FITS)) if is_small else 1


def even_parts(items: list[Item], count: int) -> list[list[Item]]:
    return [items[len(items) * place // count : len(items) * (place + 1) // count] for place in range(count)]


def adding_up(report: OnProgress, fits_an_item: int = 1) -> Callable[[float], None]:
    """Gives a function that hears of more fits done, and reports the items that all of them make."""
    fits = 0.0

    def advance(more: float) -> None:
        nonlocal fits
        report((fits := fits + more) / fits_an_item)

    return advance


def take_task(
    take: Take[Item, Result], items: list[Item], device: str, threads: int | None, progress: Path
) -> tuple[list[Outcome[Item, Result]], list[str]]:
    """In a worker: the outcomes, and the notes for the command to pass on. Meanwhile `progress` says how far it is."""
    import torch

    from cpl_core.devices import choose_device, device_notes

    notes, due = list[str](), 0.0

    def report(done: float) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _REPORT_SECONDS
            with suppress(OSError):
                progress.write_text(str(done))

    if threads:
        torch.set_num_threads(threads)
    if device == "auto":
        # Only a cluster's node knows whether its PyTorch can run on its card.
        device, notes = str(choose_device(device)), device_notes(device)
    with warnings.catch_warnings(record=True, action="always", category=Note) as heard:
        outcomes = list(take(items, device, report))
    for warning in heard or ():
        if warning.category is Note:
            notes = [*notes, str(warning.message)]
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    return outcomes, notes
