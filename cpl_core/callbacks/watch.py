"""Follows one training from the events that its callback passes on. Nothing that goes wrong here reaches it."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cpl_core.callbacks.forward import Forward
from cpl_core.callbacks.labels import possible_labels
from cpl_core.callbacks.leaving_alone import evaluating
from cpl_core.callbacks.outputs import SoftmaxLayers, probabilities
from cpl_core.callbacks.run import WatchedRun
from cpl_core.callbacks.sample_ids import SampleIds
from cpl_core.callbacks.validation_pass import Columns, PassSamples, ValidationPass
from cpl_core.common.errors import UserError, explain
from cpl_core.common.limits import MAX_CLASSES
from cpl_core.integrations.recorder import Recorder
from cpl_core.methods.base import Method

_PREDICTION_NAMES = ("preds", "pred", "predictions", "y_pred", "y_hat")
# Of those whose labels tell which classes there are.
_MOST_TRAINING_BATCHES = 10_000


@dataclass(frozen=True)
class CallbackArguments:
    """A callback's arguments. `shown` are those of `Recorder`."""

    path: str | Path
    layer: str | None
    label: str | int | None
    predict: Callable[[Tensor], Any] | None
    shown: Mapping[str, Any]

    def __post_init__(self) -> None:
        # A misspelt argument fails now, and not after the first epoch.
        inspect.signature(Recorder).bind(self.path, [], **self.shown)


def _copied(values: Any, dtype: torch.dtype = torch.float32) -> np.ndarray:
    return torch.as_tensor(values).detach().cpu().to(dtype, copy=True).numpy()


class Watch:
    """Every rank has one, and must call `end_pass` when the others do. Rank 0 writes the run.

    `decode` turns a batch's `input_ids` back into texts.
    """

    def __init__(
        self,
        request: CallbackArguments,
        model: nn.Module,
        rank: int,
        ranks: int,
        decode: Callable[..., list[str]] | None = None,
    ) -> None:
        self._request, self._model, self._rank, self._ranks, self._decode = (
            request,
            model,
            rank,
            ranks,
            decode,
        )
        method = next((module for module in model.modules() if isinstance(module, Method)), None)
        usual = {"name": type(model).__name__, "method": method, "tracked": 1000, "seed": 0}
        self._shown: dict[str, Any] = usual | dict(request.shown)
        self._softmax_layers, self._has_trained = SoftmaxLayers(model), False
        self._training_labels: dict[str, list[Tensor]] = {}
        self._run: WatchedRun | None = None
        self._open: tuple[ValidationPass, SampleIds] | None = None
        self._unwritten: list[ValidationPass] = []
        self._awaiting_numbers: ValidationPass | None = None
        self._last_epoch, self._failure = -1.0, ""
        # Whether all ranks know of a failure.
        self.has_stopped = False

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """An error ends the recording with a warning, which is logged, since a filter can make a Python one raise."""
        try:
            yield
        except Exception as error:
            self.fail(explain(error))

    def fail(self, cause: str) -> None:
        if not self._failure and self._rank == 0:
            logging.getLogger(__name__).warning(
                f"Recording to {self._request.path} has stopped, and training goes on. {cause}"
            )
        self._failure = self._failure or cause

    def go_on(self) -> None:
        """With the folder's run, after a checkpoint."""
        self._shown["resume"] = True

    @property
    def _is_settling(self) -> bool:
        return self._rank == 0 and self._run is None and not self._failure

    def note_training_batch(self, batch: Any) -> None:
        if self._is_settling:
            with self.guarded():
                for name, values in possible_labels(batch).items():
                    if len(noted := self._training_labels.setdefault(name, [])) < _MOST_TRAINING_BATCHES:
                        noted.append(values)

    def note_gradients(self) -> None:
        self._has_trained = True
        if self._is_settling:
            with self.guarded():
                self._softmax_layers.note_gradients()

    def begin_pass(self, epoch: float, loader: Any, is_trainers: bool = True) -> None:
        """The trainer's own loader is shared among the ranks, and any other is whole on each."""
        self._open, epoch = None, round(epoch, 4)
        if epoch > self._last_epoch and not self.has_stopped:
            seen = ValidationPass(epoch, is_logged=is_trainers and self._ranks == 1)
            self._open = seen, SampleIds(loader, self._ranks if is_trainers else 1)

    def drop_pass(self) -> None:
        self._open = None

    @contextmanager
    def step(self, batch: Any, run_model: Callable[[], Any] | None = None) -> Iterator[dict[str, Any]]:
        """Around a validation step, whose result goes into the dict. `run_model` serves a step that runs nothing."""
        returned: dict[str, Any] = {}
        forward = None
        with ExitStack() as hooks:
            if self._open and not self._failure:
                with self.guarded():
                    entries = possible_labels(batch)
                    forward = Forward(self._model, self._request.layer, self._shown["method"])
                    hooks.enter_context(forward.watching())
            yield returned
            if forward and not forward.has_run and run_model:
                with self.guarded(), evaluating(self._model):
                    run_model()
        if self._open and forward and not self._failure:
            with self.guarded():
                self._keep(*self._open, forward, entries, batch, returned)

    def _keep(
        self,
        seen: ValidationPass,
        sample_ids: SampleIds,
        forward: Forward,
        entries: Mapping[str, Tensor],
        batch: Any,
        returned: Mapping[str, Any],
    ) -> None:
        features = forward.features()
        ids = sample_ids.next_batch(len(features))
        answers = self._answers(seen, forward, features)
        said = next((returned[name] for name in _PREDICTION_NAMES if name in returned), None)
        if isinstance(said, Tensor) and said.numel() == len(ids):
            answers["returned"] = _copied(said).ravel()
        details = {"ids": ids, "features": _copied(features)}
        if self._decode and "input_ids" in batch:
            details["tokens"] = np.fromiter(batch["input_ids"].tolist(), object, len(ids))
        labels = {name: _copied(values, torch.float64) for name, values in entries.items()}
        labels, answers = (
            {name: values for name, values in own.items() if len(values) == len(ids)}
            for own in (labels, answers)
        )
        seen.dataset_size = sample_ids.dataset_size
        seen.add(PassSamples(ids, labels, answers, details), self._shown["tracked"], self._shown["seed"])

    def _answers(self, seen: ValidationPass, forward: Forward, features: Tensor) -> Columns:
        """Taken during the pass, since the weights may be swapped for averaged ones just that long."""
        method, outputs = self._shown["method"], forward.outputs()
        if method:
            with evaluating(method):
                given = forward.method_input()
                if not seen.blocks and given is not None and torch.equal(given, features):
                    layout = {"proxies": method.proxies(), "q": method.q(), "u": method.u()}
                    seen.layout = {name: _copied(own) for name, own in layout.items() if own is not None}
                p, predicted = method.decode(given)
            return {"outputs": _copied(p), "predicted": _copied(predicted)}
        if outputs is None:
            return {}
        if self._request.predict is None:
            seen.linear_shapes = forward.linear_shapes()
            return (
                {"outputs": _copied(outputs)} if outputs.ndim == 2 and outputs.shape[1] <= MAX_CLASSES else {}
            )
        said = _copied(self._request.predict(outputs))
        if said.size == len(features):
            return {"predicted": said.ravel()}
        if len(said) != len(features) or probabilities(said, are_logits=False) is None:
            raise UserError(
                f"predict must give (B,) class indices or (B, K) probabilities, not {said.shape} scores."
            )
        return {"outputs": said, "predicted": said.argmax(axis=1)}

    def end_pass(self) -> None:
        if self._open is None:
            return
        (seen, _), self._open = self._open, None
        shares: list[Any] = [(self._failure, seen.blocks)] * self._ranks
        with self.guarded():
            if self._ranks > 1:
                torch.distributed.all_gather_object(shares, shares[0])
            if failure := next((failure for failure, _ in shares if failure), ""):
                self.has_stopped = True
                raise UserError(failure)
            self._last_epoch = seen.epoch
            if self._rank == 0 and (blocks := [block for _, own in shares for block in own]):
                seen.blocks = [PassSamples.join(blocks)]
                self._unwritten.append(seen)
                self._awaiting_numbers = seen

    @property
    def awaits_numbers(self) -> bool:
        return self._awaiting_numbers is not None

    def write(self, logged: Mapping[str, Any]) -> None:
        """Once all that belongs to the last pass is logged. The single numbers get curves."""
        seen, self._awaiting_numbers = self._awaiting_numbers, None
        if seen is None:
            return
        with self.guarded():
            seen.logged = {
                name: float(value.item() if isinstance(value, Tensor) else value)
                for name, value in logged.items()
                if isinstance(value, Real) or (isinstance(value, Tensor) and value.numel() == 1)
            }
            # Before any training, what the outputs mean is still unknown.
            if self._has_trained or len(self._unwritten) > 1:
                self._write_passes()

    def _write_passes(self) -> None:
        passes, self._unwritten = self._unwritten, []
        if not passes:
            return
        if self._run is None:
            training = {
                name: _copied(torch.cat(own), torch.float64) for name, own in self._training_labels.items()
            }
            path, label, self._training_labels = self._request.path, self._request.label, {}
            self._run = WatchedRun(
                path, passes[-1], training, self._softmax_layers, label, self._decode, self._shown
            )
        for seen in passes:
            self._run.add(seen)

    def close(self, finished: bool) -> None:
        with self.guarded():
            if finished or self._has_trained:
                self._write_passes()
            if finished and self._rank == 0 and self._run is None:
                raise UserError(
                    "The trainer made no pass over a validation set, so there was nothing to record."
                )
        if self._run:
            with self.guarded():
                self._run.recorder.close(finished and not self._failure)
