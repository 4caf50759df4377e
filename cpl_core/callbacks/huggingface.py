"""A callback for Hugging Face's Trainer."""

from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from cpl_core.callbacks.probe import Probe
from cpl_core.errors import UserError

# Of what the Trainer logs, these say nothing of the model.
_BOOKKEEPING = ("epoch", "runtime", "per_second", "learning_rate", "grad_norm", "flos")


class TrainerRecorder(TrainerCallback):
    """Records a playable run: a snapshot before training, at each evaluation and after each epoch.

    It follows the trainer's evaluation set, and goes on after a checkpoint.

    Args:
        path: The run's folder.
        trainer: The one that it is added to.
        layer: The submodule whose output is the features. By default they are the last linear layer's input.
        shown: Arguments of `Recorder`, such as `classes` and `name`. The texts are decoded from the tokens.

    Example:
        trainer.add_callback(TrainerRecorder("runs/mine", trainer))
    """

    def __init__(self, path: str | Path, trainer: Any, *, layer: str | None = None, **shown: Any) -> None:
        self._trainer, self._probe = trainer, Probe(path, layer, shown)
        self._logged: dict[str, Any] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not state.is_world_process_zero:
            return
        trainer = self._trainer
        if (samples := trainer.eval_dataset) is None:
            raise UserError("There is no evaluation set to record. Give the Trainer an eval_dataset.")
        first = next(iter(samples)) if isinstance(samples, dict) else None
        # A training that raised has no event of its own, and still holds its folder.
        self._probe.close(finished=False)
        decode = getattr(trainer.processing_class, "batch_decode", None)
        self._probe.start(trainer.model, trainer.get_eval_dataloader(first), state.global_step > 0, decode)
        if state.global_step == 0:
            self._probe.record(trainer.model, 0, {})

    def on_log(
        self, args: Any, state: Any, control: Any, logs: dict[str, Any] | None = None, **_: Any
    ) -> None:
        self._logged |= {
            name: value for name, value in (logs or {}).items() if not name.endswith(_BOOKKEEPING)
        }

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # An evaluation that is due comes next, and has more to tell.
        if not control.should_evaluate:
            self.on_evaluate(args, state, control)

    def on_evaluate(self, args: Any, state: Any, control: Any, *_: Any, **__: Any) -> None:
        self._probe.record(self._trainer.model, round(state.epoch or 0, 3), self._logged)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._probe.close()
