"""What this machine's workers and a cluster's need to know of the work that they share out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

# How often a command looks at its work while the workers do it.
POLL_SECONDS = 2.0
Item = TypeVar("Item")
Result = TypeVar("Result")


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
