"""A step as a CUDA graph. Launching its many small kernels one by one takes far longer than running them."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from cpl_core.common.errors import first_line
from cpl_core.training.step import Batch, Step

CHECKED_STEPS = 2
# Of the change that those steps made. Some kernels add in another order each time, and Adam magnifies that.
_TOLERANCE = 0.05
# Records a step for these very tensors, without taking it. Gives what takes it again, and returns its losses.
Capture = Callable[[Step, Batch, Tensor], Callable[[], Tensor]]


def cuda_graph(step: Step, batch: Batch, rates: Tensor) -> Callable[[], Tensor]:
    graph = torch.cuda.CUDAGraph()
    generator = torch.cuda.default_generators[torch.cuda.current_device()]
    spare = generator.clone_state()
    try:
        # After an error, torch leaves its own stream current, and the generator unable to draw.
        with (
            torch.cuda.stream(torch.cuda.current_stream()),
            torch.cuda.graph(graph, capture_error_mode="thread_local"),
        ):
            losses = step(batch, rates)
    except RuntimeError:
        generator.graphsafe_set_state(spare)
        raise

    def replay() -> Tensor:
        graph.replay()
        return losses

    return replay


class Replay:
    """Takes the first steps plainly, then records the step and takes those again. It goes on only if both agree."""

    def __init__(self, step: Step, note: Callable[[str], None], record: Capture = cuda_graph) -> None:
        self._step, self._note, self._record = step, note, record
        # No bound method is held, since a cycle would keep the graph and its memory until the next collection.
        self._is_plain = self._is_checked = False
        self._replay: Callable[[], Tensor] | None = None
        # For each plain step: its batch and rates, the generator's state before it, and its losses.
        self._rehearsed: list[tuple[Any, Tensor, Tensor]] = []
        self._before: list[Tensor] = []
        if reasons := [learner.why_plain for learner in step.learners if learner.why_plain]:
            self._give_up(reasons[0])

    def __call__(self, batch: Batch, rates: Tensor) -> Tensor:
        take = self._step if self._is_plain else self._replayed if self._is_checked else self._rehearse
        return take(batch, rates)

    def _give_up(self, reason: str) -> None:
        self._is_plain, self._replay = True, None
        self._note(f"The training step is not replayed as a CUDA graph, so it is slower: {reason}")

    def _rehearse(self, batch: Batch, rates: Tensor) -> Tensor:
        self._before = self._before or _copies(self._step.state())
        chance, (losses, waits) = self._generator().get_state(), self._watched(batch, rates)
        self._rehearsed.append(((batch, rates), chance, losses))
        if waits:
            self._give_up("its network waits for the GPU in mid-step.")
        elif len(self._rehearsed) < CHECKED_STEPS:
            return losses
        elif reason := self._try_replay():
            self._give_up(reason)
        self._rehearsed, self._before = [], []
        return losses

    def _generator(self) -> torch.Generator:
        is_cuda = self._step.device.type == "cuda"
        return (
            torch.cuda.default_generators[torch.cuda.current_device()] if is_cuda else torch.default_generator
        )

    def _watched(self, batch: Batch, rates: Tensor) -> tuple[Tensor, bool]:
        """The plain step, and whether it waited. One that does cannot be recorded."""
        if self._step.device.type != "cuda":
            return self._step(batch, rates), False
        mode = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(record=True, action="always") as heard:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                losses = self._step(batch, rates)
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        # A library may wait once, as it sets itself up.
        return losses, bool(self._rehearsed) and any(
            "called a synchronizing" in str(w.message) for w in heard or ()
        )

    def _try_replay(self) -> str:
        """Why it failed, or "". Either way the plain steps' result stands."""
        state = self._step.state()
        plain = _copies(state)
        try:
            self._given = tree_map_only(Tensor, torch.clone, self._rehearsed[0][0])
            self._replay = self._record(self._step, *self._given)
            _assign(state, self._before)
            errors = []
            for arguments, chance, losses in self._rehearsed:
                self._generator().set_state(chance)
                errors.append(_error(self._replayed(*arguments), losses, torch.zeros_like(losses)))
            errors += map(_error, state, plain, self._before)
        except RuntimeError as error:
            return first_line(error)
        finally:
            _assign(state, plain)
        if (worst := float(torch.stack(errors).max())) > _TOLERANCE:
            return f"its first replays were {worst:.0%} off the plain step."
        self._is_checked = True
        return ""

    def _replayed(self, batch: Batch, rates: Tensor) -> Tensor:
        held, given = (
            [leaf for leaf in tree_leaves(nest) if leaf is not None] for nest in (self._given, (batch, rates))
        )
        _assign(held, given)
        assert self._replay is not None
        return self._replay()


def _copies(tensors: list[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in tensors]


@torch.no_grad()
def _assign(targets: list[Tensor], values: list[Tensor]) -> None:
    for target, value in zip(targets, values, strict=True):
        target.copy_(value)


@torch.no_grad()
def _error(found: Tensor, wanted: Tensor, before: Tensor) -> Tensor:
    """As a share of the way from `before` to `wanted`. Where a run has diverged, nothing is wanted."""
    wanted, counts = wanted.float(), wanted.abs() < 1e12
    missed, moved = (torch.where(counts, wanted - other, 0).norm() for other in (found, before))
    return (missed / moved.clamp_min(1e-12)).nan_to_num(torch.inf)
