"""A callback for Lightning."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from torch import Tensor

from cpl_core.callbacks.labels import LABEL_NAMES
from cpl_core.callbacks.leaving_alone import evaluating, replaced
from cpl_core.callbacks.sample_ids import noting_ids
from cpl_core.callbacks.watch import CallbackArguments, Watch

# Lightning is published under two names, and a Trainer of either takes a callback of the other.
_PACKAGE = "lightning.pytorch" if find_spec("lightning") else "pytorch_lightning"
Callback: Any = import_module(_PACKAGE).Callback


def _epoch(trainer: Any) -> float:
    """With the share of this one that is done. In a stream that is validated every n batches, those count as one."""
    if math.isfinite(trainer.num_training_batches):
        return trainer.current_epoch + (trainer.fit_loop.batch_idx + 1) / trainer.num_training_batches
    if math.isfinite(trainer.val_check_batch or math.inf):
        return (trainer.fit_loop.total_batch_idx + 1) / trainer.val_check_batch
    return trainer.current_epoch + 1


def _call_forward(trainer: Any, module: Any, batch: Any) -> None:
    """For a batch that no validation step runs."""
    parameters = inspect.signature(module.forward).parameters
    with trainer.precision_plugin.val_step_context():
        if isinstance(batch, Mapping):
            module(**{name: value for name, value in batch.items() if name not in LABEL_NAMES})
        else:
            required = sum(
                own.default is own.empty and own.kind != own.VAR_KEYWORD for own in parameters.values()
            )
            module(*batch[: required or 1])


class LightningRecorder(Callback):
    """Records a playable run from each pass over the first validation loader. It goes on after a checkpoint.

    Args:
        path: The run's folder.
        loader: Other batches of (inputs, labels). They go through `forward`, before training and after each epoch.
        layer: The submodule whose output is the features. By default they are the last linear layer's input.
        label: The labels' key or position in a batch, where several entries could be them.
        predict: From a batch's outputs to class indices or probabilities, where the outputs are no class scores.
        shown: Arguments of `Recorder`, such as `classes`, `name`, `images` and `texts`.

    Example:
        trainer = lightning.Trainer(callbacks=[LightningRecorder("runs/mine")])
    """

    def __init__(
        self,
        path: str | Path,
        loader: Iterable[Any] | None = None,
        *,
        layer: str | None = None,
        label: str | int | None = None,
        predict: Callable[[Tensor], Any] | None = None,
        **shown: Any,
    ) -> None:
        self._request, self._loader = CallbackArguments(path, layer, label, predict, shown), loader
        self._watch: Watch | None = None
        self._changes, self._loader_index = ExitStack(), 0
        self._earlier_metrics: dict[str, Any] = {}

    def on_fit_start(self, trainer: Any, module: Any) -> None:
        if trainer.fast_dev_run:
            return
        self._watch = Watch(self._request, module, trainer.global_rank, trainer.world_size)
        # No hook comes between a loader's getting its sampler and its first batches being drawn. And the hooks
        # around a step would also show what other callbacks make the model do.
        for name, watched in (("process_dataloader", self._process_loader), ("validation_step", self._step)):
            own = getattr(trainer.strategy, name)
            self._changes.enter_context(replaced(trainer.strategy, name, partial(watched, trainer, own)))

    def _process_loader(self, trainer: Any, process: Callable[[Any], Any], loader: Any) -> Any:
        if trainer.validating or trainer.sanity_checking:
            self._changes.enter_context(noting_ids(loader))
        return process(loader)

    def _step(self, trainer: Any, step: Callable[..., Any], batch: Any, *rest: Any) -> Any:
        if not self._watch or self._loader_index != 0:
            return step(batch, *rest)
        run_model = partial(_call_forward, trainer, trainer.lightning_module, batch)
        with self._watch.step(batch, run_model) as returned:
            outputs = step(batch, *rest)
            returned.update(outputs if isinstance(outputs, Mapping) else {})
        return outputs

    def on_train_start(self, trainer: Any, module: Any) -> None:
        if self._watch and trainer.global_step > 0:
            self._watch.go_on()
        elif self._watch:
            self._pass_over_loader(trainer, module, 0)
        if self._watch and self._loader is None and not trainer.enable_validation:
            self._watch.fail(
                "The trainer does not validate. Give it a validation loader, or the callback a loader=."
            )

    def on_train_epoch_start(self, trainer: Any, module: Any) -> None:
        self._write(trainer)

    def on_train_batch_start(self, trainer: Any, module: Any, batch: Any, batch_idx: int) -> None:
        if self._watch:
            if self._watch.awaits_numbers:
                self._write(trainer)
            self._watch.note_training_batch(batch)

    def on_before_optimizer_step(self, trainer: Any, module: Any, optimizer: Any) -> None:
        if self._watch:
            self._watch.note_gradients()

    def on_validation_start(self, trainer: Any, module: Any) -> None:
        if not self._watch or self._loader is not None:
            return
        loader = trainer.val_dataloaders
        if isinstance(loader, list | tuple | dict) and len(trainer.num_val_batches) == len(loader):
            loader = next(iter(loader.values() if isinstance(loader, dict) else loader))
        if not trainer.sanity_checking:
            self._watch.begin_pass(_epoch(trainer), loader)
            return
        is_whole = trainer.num_sanity_val_steps >= trainer.num_val_batches[0]
        # Ranks may differ in their number of batches, and must agree.
        if trainer.strategy.reduce_boolean_decision(is_whole) and trainer.global_step == 0:
            self._watch.begin_pass(0, loader)

    def on_validation_batch_start(
        self, trainer: Any, module: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._loader_index = dataloader_idx

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if self._watch:
            self._watch.end_pass()
            # Lightning forgets the numbers of a sanity check at its end.
            if trainer.sanity_checking:
                self._write(trainer)

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        self._pass_over_loader(trainer, module, trainer.current_epoch + 1)

    def _pass_over_loader(self, trainer: Any, module: Any, epoch: int) -> None:
        """With the trainer's precision and hooks, but not `validation_step`, which would add to the user's metrics."""
        if not (watch := self._watch) or self._loader is None or watch.has_stopped:
            return
        with noting_ids(self._loader):
            watch.begin_pass(epoch, self._loader, is_trainers=False)
            # Hooks ask this before they augment.
            with (
                watch.guarded(),
                evaluating(module),
                replaced(trainer.state, "stage", type(trainer.state.stage).VALIDATING),
            ):
                for batch in self._loader:
                    batch = module._on_before_batch_transfer(trainer.precision_plugin.convert_input(batch))
                    with watch.step(batch := trainer.strategy.batch_to_device(batch)):
                        _call_forward(trainer, module, batch)
            watch.end_pass()

    def _write(self, trainer: Any) -> None:
        """Lightning keeps a number until it is logged again, so only those that are new count."""
        if self._watch:
            earlier, self._earlier_metrics = self._earlier_metrics, dict(trainer.callback_metrics)
            self._watch.write(
                {
                    name: value
                    for name, value in self._earlier_metrics.items()
                    if value is not earlier.get(name)
                }
            )

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self._write(trainer)

    def on_fit_end(self, trainer: Any, module: Any) -> None:
        self._close(finished=True)

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        self._close(finished=False)

    def _close(self, finished: bool) -> None:
        watch, self._watch = self._watch, None
        if watch:
            self._changes.close()
            watch.close(finished)
