"""A model's features on a fixed set of samples, recorded between its epochs without disturbing its training."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cpl_core.data.tensors import as_array, same_draws
from cpl_core.errors import UserError, unknown
from cpl_core.methods.base import Method
from cpl_core.recorder import Recorder

# The samples are held in memory, so that a loader which shuffles or augments gives the same ones each time.
MOST_SAMPLES = 2000
_LABEL_KEYS = ("labels", "label")
# The arguments of a model's forward pass.
Inputs = tuple[tuple[Any, ...], dict[str, Any]]


def _split(batch: Any) -> tuple[Inputs, Any]:
    if isinstance(batch, Mapping) and (key := next((key for key in _LABEL_KEYS if key in batch), None)):
        return ((), {name: value for name, value in batch.items() if name != key}), batch[key]
    if isinstance(batch, tuple | list) and len(batch) >= 2:
        return ((batch[0],), {}), batch[1]
    raise UserError('To be recorded, a batch must be (inputs, labels), or a mapping with "labels".')


def _placed(value: Any, device: torch.device | str) -> Any:
    return value.to(device) if isinstance(value, Tensor) else value


def _on(device: torch.device | str, inputs: Inputs) -> Inputs:
    return tuple(_placed(value, device) for value in inputs[0]), {
        name: _placed(value, device) for name, value in inputs[1].items()
    }


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    """Each module gets its own mode back, since some may be frozen."""
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.no_grad(), same_draws():
            model.eval()
            yield
    finally:
        for module, training in modes.items():
            module.training = training


class Probe:
    """`layer` names the submodule whose output is the features, and `shown` are arguments of `Recorder`.

    Without a layer, the features are the input of the model's `Method`, or else of its last linear layer.
    """

    def __init__(self, path: str | Path, layer: str | None, shown: Mapping[str, Any]) -> None:
        self._path, self._layer, self._shown = path, layer, dict(shown)
        self._batches: list[Inputs] = []
        self._recorder: Recorder | None = None
        self._method: Method | None = None
        self._last_epoch = -1.0

    def start(
        self,
        model: nn.Module,
        loader: Iterable[Any],
        resume: bool,
        decode: Callable[..., list[str]] | None = None,
    ) -> None:
        """`decode` turns a batch's `input_ids` back into texts."""
        if self._layer and self._layer not in dict(model.named_modules()):
            raise unknown("layer", self._layer, filter(None, dict(model.named_modules())))
        self._batches, self._last_epoch, labels = [], -1.0, list[np.ndarray]()
        with same_draws():
            for inputs, grades in map(_split, loader):
                self._batches.append(_on("cpu", inputs))
                labels.append(as_array(grades).reshape(-1))
                if sum(map(len, labels)) >= MOST_SAMPLES:
                    break
        if not labels:
            raise UserError("There are no samples to record. Give the callback some that are held out.")
        whole = np.concatenate(labels)
        # A regression head is given its grades as floats.
        whole = whole.astype(np.int64) if (whole == np.round(whole)).all() else whole
        shown: dict[str, Any] = {"parts": ["val"] * len(whole), "name": type(model).__name__}
        if decode and "input_ids" in self._batches[0][1]:
            tokens = (keywords["input_ids"] for _, keywords in self._batches)
            shown["texts"] = [text for ids in tokens for text in decode(ids, skip_special_tokens=True)]
        shown |= self._shown
        shown |= {
            name: shown[name][: len(whole)]
            for name in shown.keys() & {"parts", "ids", "images", "cells", "texts"}
        }
        self._method = next((module for module in model.modules() if isinstance(module, Method)), None)
        self._recorder = Recorder(self._path, whole, method=self._method, resume=resume, **shown)

    def record(self, model: nn.Module, epoch: float, logged: Mapping[str, Any]) -> None:
        """Of `logged`, the single numbers get curves."""
        if self._recorder is None or epoch <= self._last_epoch:
            return
        with _evaluating(model):
            features, outputs = zip(*(self._look(model, inputs) for inputs in self._batches), strict=True)
            numbers = {
                name: value for name, value in logged.items() if isinstance(value, float) or _is_scalar(value)
            }
            losses = {name: numbers.pop(name) for name in list(numbers) if "loss" in name}
            p = None if self._method else _probabilities(outputs, self._recorder.n_classes)
            self._recorder.record(epoch, torch.cat(features), p=p, loss=losses, measures=numbers)
        self._last_epoch = epoch

    def _look(self, model: nn.Module, inputs: Inputs) -> tuple[Tensor, Any]:
        """One batch's (B, D) features, and the model's output."""
        seen: list[Any] = []
        with ExitStack() as hooks:
            if self._layer:
                layer = model.get_submodule(self._layer)
                hooks.enter_context(layer.register_forward_hook(lambda _, __, output: seen.append(output)))
            else:
                linears = [module for module in model.modules() if isinstance(module, nn.Linear)]
                for head in [self._method] if self._method else linears:
                    hooks.enter_context(
                        head.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
                    )
            arguments, keywords = _on(next(model.parameters()).device, inputs)
            output = model(*arguments, **keywords)
        # A model may leave its `Method` to the training step, and return the features.
        features = seen[-1] if seen else output
        if not isinstance(features, Tensor):
            raise UserError("The features were not found. Name the submodule that gives them, with layer=.")
        return features.reshape(len(features), -1).float().cpu(), getattr(output, "logits", output)

    def close(self, finished: bool = True) -> None:
        if self._recorder:
            self._recorder.__exit__(None if finished else InterruptedError)
        self._recorder = None


def _is_scalar(value: object) -> bool:
    return isinstance(value, Tensor) and value.numel() == 1


def _probabilities(outputs: Iterable[Any], n_classes: int) -> Tensor | None:
    """(n, K), if the model gives a score for each class. Else P comes from the distances to the class means."""
    if not all(isinstance(output, Tensor) and output.shape[1:] == (n_classes,) for output in outputs):
        return None
    scores = torch.cat([output.float().cpu() for output in outputs])
    are_shares = scores.min() >= 0 and torch.allclose(scores.sum(dim=1), torch.ones(()), atol=1e-2)
    return scores if are_shares else scores.softmax(dim=1)
