"""What watches the loop. No observer changes how a model trains, or draws a random number."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from cpl_core.training.learner import Learner


@dataclass(frozen=True)
class Halt:
    """A moment between two steps. `losses` are each run's mean terms since the last one."""

    step: int
    epoch: float
    losses: dict[Learner, dict[str, float]]


class Observer:
    # The steps at which it needs the loop to halt. It hears of the others' halts too.
    halts: Collection[int] = ()

    def stepped(self, share: float) -> None:
        """After every step, with the share that is done. It must not wait for the device."""

    def halted(self, halt: Halt) -> None:
        pass


class Progress(Observer):
    def __init__(self, report: Callable[[float], None]) -> None:
        self._report = report

    def stepped(self, share: float) -> None:
        self._report(share)


class RunObserver(Observer):
    """It looks at one run, at its own halts, until that run diverges."""

    learner: Learner

    def halted(self, halt: Halt) -> None:
        if halt.step in self.halts and not self.learner.divergence:
            try:
                self.look(halt.epoch, halt.losses[self.learner])
            except FloatingPointError as error:
                self.learner.diverge(halt.epoch, str(error))

    def look(self, epoch: float, losses: dict[str, float]) -> None:
        """It may raise a FloatingPointError that names what is not finite."""
        raise NotImplementedError
