"""A callback for Lightning."""

from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cpl_core.callbacks.probe import Probe
from cpl_core.errors import UserError

# Lightning is published under two names, and a Trainer of either takes a callback of the other.
_PACKAGE = "lightning.pytorch" if find_spec("lightning") else "pytorch_lightning"
Callback: Any = import_module(_PACKAGE).Callback


class LightningRecorder(Callback):
    """Records a playable run: a snapshot before training and after each epoch. It goes on after a checkpoint.

    Args:
        path: The run's folder.
        loader: Batches of (inputs, labels) that are held out. By default the first validation loader.
        layer: The submodule whose output is the features. By default they are the last linear layer's input.
        shown: Arguments of `Recorder`, such as `classes`, `name`, `images` and `texts`.

    Example:
        trainer = lightning.Trainer(callbacks=[LightningRecorder("runs/mine")])
    """

    def __init__(
        self, path: str | Path, loader: Iterable[Any] | None = None, *, layer: str | None = None, **shown: Any
    ) -> None:
        self._probe, self._loader = Probe(path, layer, shown), loader

    def on_train_start(self, trainer: Any, module: Any) -> None:
        if not trainer.is_global_zero:
            return
        loader = trainer.val_dataloaders if self._loader is None else self._loader
        if self._loader is None and isinstance(loader, list | tuple | dict):
            loader = next(iter(loader.values() if isinstance(loader, dict) else loader), None)
        if loader is None:
            raise UserError("There is no validation loader to record. Give LightningRecorder a loader.")
        self._probe.start(module, loader, resume=trainer.global_step > 0)
        if trainer.global_step == 0:
            self._probe.record(module, 0, {})

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        self._probe.record(module, trainer.current_epoch + 1, trainer.callback_metrics)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self._probe.close()

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        self._probe.close(finished=False)
