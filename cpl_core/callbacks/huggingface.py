"""A callback for Hugging Face's Trainer."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import TrainerCallback

from cpl_core.callbacks.leaving_alone import evaluating, replaced
from cpl_core.callbacks.sample_ids import noting_ids
from cpl_core.callbacks.watch import CallbackArguments, Watch

# Of what the Trainer logs, these say nothing of the model.
_BOOKKEEPING = (
    "epoch",
    "runtime",
    "per_second",
    "learning_rate",
    "grad_norm",
    "tokens_seen",
    "preparation_time",
)


class TrainerRecorder(TrainerCallback):
    """Records a playable run from each pass over the first evaluation set. It goes on after a checkpoint.

    Before training, and after each epoch of a trainer that never evaluates, it asks for the trainer's evaluation steps.

    Args:
        path: The run's folder.
        trainer: The one that it is added to.
        layer: The submodule whose output is the features. By default they are the last linear layer's input.
        label: The labels' key in a batch, where several entries could be them.
        predict: From a batch's logits to class indices or probabilities, where the logits are no class scores.
        shown: Arguments of `Recorder`, such as `classes` and `name`. The texts are decoded from the tokens.

    Example:
        trainer.add_callback(TrainerRecorder("runs/mine", trainer))
    """

    def __init__(
        self,
        path: str | Path,
        trainer: Any,
        *,
        layer: str | None = None,
        label: str | None = None,
        predict: Callable[[Tensor], Any] | None = None,
        **shown: Any,
    ) -> None:
        self._trainer, self._request = trainer, CallbackArguments(path, layer, label, predict, shown)
        self._watch: Watch | None = None
        self._changes, self._noting = ExitStack(), ExitStack()
        self._logged: dict[str, Any] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A training that raised has no event of its own, and still holds its folder.
        self._close(finished=False)
        trainer = self._trainer
        decode = getattr(trainer.processing_class, "batch_decode", None)
        self._watch = watch = Watch(self._request, trainer.model, args.process_index, args.world_size, decode)
        if trainer.eval_dataset is None:
            watch.fail("There is no evaluation set. Give the Trainer an eval_dataset.")
            return
        # The Trainer has no event for an evaluation's start, and none that shows a batch.
        for name, watched in (("get_eval_dataloader", self._loader), ("prediction_step", self._step)):
            self._changes.enter_context(
                replaced(trainer, name, partial(watched, watch, getattr(trainer, name)))
            )
        # Starting the persistent workers early would change the random numbers that the first evaluation draws.
        is_harmless = args.eval_strategy == "no" or not args.dataloader_persistent_workers
        if state.global_step > 0:
            watch.go_on()
        elif is_harmless and not args.eval_on_start:
            self._ask_for_pass()

    def _first_set(self) -> tuple[str | None, Any]:
        sets = self._trainer.eval_dataset
        return next(iter(sets.items())) if isinstance(sets, dict) else (None, sets)

    def _loader(self, watch: Watch, get_loader: Callable[..., Any], eval_dataset: Any = None) -> Any:
        loader, (name, samples) = get_loader(eval_dataset), self._first_set()
        self._noting.close()
        watch.drop_pass()
        if (
            eval_dataset is None
            or eval_dataset is samples
            or (isinstance(eval_dataset, str) and eval_dataset == name)
        ):
            self._noting.enter_context(noting_ids(loader))
            watch.begin_pass(self._trainer.state.epoch or 0, loader)
        return loader

    def _step(
        self, watch: Watch, step: Callable[..., Any], model: Any, inputs: Any, *rest: Any, **named: Any
    ) -> Any:
        with watch.step(inputs):
            return step(model, inputs, *rest, **named)

    def _ask_for_pass(self) -> None:
        """Not `evaluate`, which would log, and count towards early stopping."""
        trainer, watch = self._trainer, self._watch
        if watch and trainer.eval_dataset is not None and not watch.has_stopped:
            with watch.guarded(), evaluating(trainer.model):
                for inputs in trainer.get_eval_dataloader(self._first_set()[0]):
                    trainer.prediction_step(trainer.model, inputs, True)
            self._end_pass()

    def _end_pass(self) -> None:
        self._noting.close()
        if self._watch:
            self._watch.end_pass()

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any = None, **_: Any) -> None:
        self._logged |= metrics or {}
        self._end_pass()

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.eval_strategy == "no":
            self._ask_for_pass()

    def on_log(
        self, args: Any, state: Any, control: Any, logs: dict[str, Any] | None = None, **_: Any
    ) -> None:
        # The entry with this name sums up the whole training.
        if logs and "train_runtime" not in logs:
            self._logged |= logs

    def _write(self) -> None:
        logged, self._logged = self._logged, {}
        if self._watch:
            self._watch.write(
                {name: value for name, value in logged.items() if not name.endswith(_BOOKKEEPING)}
            )

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._write()

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._watch and self._watch.awaits_numbers:
            self._write()

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._watch:
            self._watch.note_gradients()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._write()
        self._close(finished=True)

    def _close(self, finished: bool) -> None:
        watch, self._watch = self._watch, None
        self._noting.close()
        self._changes.close()
        if watch:
            watch.close(finished)
