"""What this machine's workers and a cluster's need to know of the work that they share out."""

import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from cpl_core.training.footprint import data_bytes
from cpl_core.training.plans import SeedPlan
from cpl_core.watching import Note

# How often a command looks at its work while the workers do it.
POLL_SECONDS = 2.0
# Each worker holds a CUDA context and a copy of the data. These limits are estimates, not measured on a card.
_MOST_PER_CARD, _FEWEST_FITS, _SMALL_DATA = 4, 20, 2**27
Item = TypeVar("Item")
Result = TypeVar("Result")


def workers_per_card(fits: int, plans: Iterable[SeedPlan]) -> int:
    """Several for many small fits on vectors, where validating and recording on one core would leave the card idle."""
    is_small = all(plan.stacks and data_bytes(plan) <= _SMALL_DATA for plan in plans)
    return max(1, min(_MOST_PER_CARD, fits // _FEWEST_FITS)) if is_small else 1


@dataclass(frozen=True)
class Work(Generic[Item, Result]):
    """A task is a list of items. Doing one again after its worker died must do no harm."""

    size: int
    device: str
    # The tasks, for so many workers.
    share_out: Callable[[int], list[list[Item]]]
    # Called in a worker, with a task and its device. It gives a result for each item, and never raises.
    take: Callable[[list[Item], str], list[Result]]
    # The result of an item that no worker got through, and why.
    lost: Callable[[Item, str], Result]
    # False for an item that only ever uses the CPU. The items of a task agree in it.
    needs_device: Callable[[Item], bool] = lambda item: True
    # Equal for items that share cached frozen features, which whichever task comes first computes.
    cache_key: Callable[[Item], Hashable] = lambda item: None
    # How many workers share each card.
    per_card: int = 1
    # It hears of a card that goes unused, and the tasks' notes.
    note: Callable[[str], None] = warnings.warn


@dataclass(frozen=True)
class Task(Generic[Item]):
    items: list[Item]
    on_gpu: bool
    attempt: int = 1


class Backlog(Generic[Item, Result]):
    """The tasks that are ready to start, in a queue for the GPUs and one for the cores.

    A task for the cores is held back until one on a GPU has ended, so that a GPU fills the cache that they share.
    """

    def __init__(self, work: Work[Item, Result], gpu_workers: int, workers: int) -> None:
        self._work = work
        self.for_gpus: deque[Task[Item]] = deque()
        self.for_cores: deque[Task[Item]] = deque()
        self._held: defaultdict[Hashable, list[Task[Item]]] = defaultdict(list)
        if not gpu_workers:
            self.for_cores += [Task(items, False) for items in work.share_out(workers)]
            return
        tasks = work.share_out(gpu_workers)
        self.for_gpus += [Task(items, True) for items in tasks if work.needs_device(items[0])]
        cached = {work.cache_key(task.items[0]) for task in self.for_gpus}
        # Shared out again, since more workers need smaller tasks.
        for items in work.share_out(workers) if len(self.for_gpus) < len(tasks) else ():
            if not work.needs_device(items[0]):
                key = work.cache_key(items[0])
                (self._held[key] if key in cached else self.for_cores).append(Task(items, False))

    def __bool__(self) -> bool:
        return bool(self.for_gpus or self.for_cores)

    @property
    def has_work_for_cores(self) -> bool:
        return bool(self.for_cores or self._held)

    def add(self, task: Task[Item]) -> None:
        (self.for_gpus if task.on_gpu else self.for_cores).append(task)

    def end(self, task: Task[Item]) -> None:
        """Whether it was done or given up."""
        self.for_cores += self._held.pop(self._work.cache_key(task.items[0]), [])


def with_notes(
    take: Callable[[list[Item], str], list[Result]], task: list[Item], device: str
) -> tuple[list[Result], list[str]]:
    """In a worker: a task's results, and the notes that it gave meanwhile, for the command to pass on."""
    with warnings.catch_warnings(record=True, action="always", category=Note) as heard:
        results = take(task, device)
    notes = [warning for warning in heard or () if warning.category is Note]
    for other in (warning for warning in heard or () if warning not in notes):
        warnings.showwarning(other.message, other.category, other.filename, other.lineno)
    return results, [str(note.message) for note in notes]
