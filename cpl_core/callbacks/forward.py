"""What a model computes in one step that its trainer runs. B is the batch and D the features."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from cpl_core.callbacks.leaving_alone import replaced
from cpl_core.common.errors import UserError, unknown
from cpl_core.methods.base import Method

Shape = tuple[int, ...]


@dataclass
class Trace:
    """On one device. The head is the linear layer that ran last."""

    head: str | None = None
    head_input: Tensor | None = None
    head_output: Tensor | None = None
    layer_output: Tensor | None = None
    method_input: Tensor | None = None
    # Of the outermost module around the head, and that module's name.
    outputs: Tensor | None = None
    source: str | None = None
    # Whether it gave other outputs too, as for two views of an image, which the step may go on to combine.
    is_one_of_several: bool = False
    is_normalised: bool = False
    # The modules' names, in the order of their first runs.
    ran: dict[str, None] = field(default_factory=dict)

    def features(self) -> Tensor | None:
        """(B, D): the head's input."""
        given, each, outputs = self.head_input, self.head_output, self.outputs
        if given is None or each is None or outputs is None or given[0].numel() == given.shape[-1]:
            return given
        if given.ndim == 3 and outputs.shape == each[:, 0].shape:
            # A decoder such as GPT-2 scores every token, and answers with the scores of one.
            is_answer = (each == outputs[:, None]).all(dim=2)
            if is_answer.any(dim=1).all():
                return given[torch.arange(len(given)), is_answer.int().argmax(dim=1)]
        return None


def _main_tensor(output: Any, preferred: Tensor | None = None) -> Tensor | None:
    """Of a module's output: the logits, or else the first that is not a loss."""
    if isinstance(output, Mapping):
        output = output.get("logits", list(output.values()))
    if isinstance(output, tuple | list):
        tensors = [part for part in output if isinstance(part, Tensor) and part.ndim]
        output = min(tensors, key=lambda part: part is not preferred, default=None)
    return output if isinstance(output, Tensor) and output.ndim and not output.is_nested else None


class Forward:
    """One step of `model`. `layer` names the submodule whose output is the features."""

    def __init__(self, model: nn.Module, layer: str | None, method: Method | None) -> None:
        modules = dict(model.named_modules())
        if layer and layer not in modules:
            raise unknown("layer", layer, filter(None, modules))
        # A hook would take torch's encoder layers off their fast path, and a Method is watched as a whole.
        closed = (nn.TransformerEncoderLayer, Method)
        inner = {part for whole in modules.values() if isinstance(whole, closed) for part in whole.modules()}
        self._modules = {name: own for name, own in modules.items() if own not in inner or name == layer}
        self._layer, self._method = layer, method
        # DataParallel runs a part of the batch on each device.
        self._seen: dict[int, Trace] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as hooks:
            # Compiled code calls no hook that came after it.
            hooks.enter_context(torch.compiler.set_stance("force_eager"))
            for name, module in self._modules.items():
                if not isinstance(module, torch.jit.ScriptModule):
                    hooks.enter_context(
                        module.register_forward_hook(partial(self._note, name), with_kwargs=True)
                    )
            for name in ("forward", "decode", "unchecked_loss_terms") if self._method else ():
                call = partial(self._note_method, getattr(self._method, name))
                hooks.enter_context(replaced(self._method, name, call))
            yield

    def _on(self, tensor: Tensor) -> Trace:
        return self._seen.setdefault(tensor.get_device(), Trace())

    def _note_method(self, call: Callable[..., Any], features: Tensor, *rest: Any, **named: Any) -> Any:
        if (seen := self._on(features)).method_input is None:
            seen.method_input = features
        return call(features, *rest, **named)

    def _note(self, name: str, module: nn.Module, given: tuple[Any, ...], named: Any, output: Any) -> None:
        if (first := _main_tensor(output)) is None:
            return
        seen = self._on(first)
        tensor = _main_tensor(output, seen.head_output)
        if name in seen.ran:
            if name == seen.source and tensor is not None and seen.outputs is not None:
                seen.is_one_of_several |= not torch.equal(tensor, seen.outputs)
            return
        seen.ran[name] = None
        if name == self._layer:
            # The next layer may work in place.
            seen.layer_output = first.clone()
        if isinstance(module, nn.Linear):
            seen.head, seen.head_input, seen.head_output = (
                name,
                _main_tensor([*given, *named.values()]),
                tensor,
            )
            seen.is_normalised = False
        seen.is_normalised |= isinstance(module, nn.LayerNorm | nn.GroupNorm)
        if seen.head is None or not name or f"{seen.head}.".startswith(f"{name}."):
            seen.outputs, seen.source, seen.is_one_of_several = tensor, name, False

    def _joined(self, part: Callable[[Trace], Tensor | None]) -> Tensor | None:
        parts = [found for _, seen in sorted(self._seen.items()) if (found := part(seen)) is not None]
        return torch.cat([found.detach().to(parts[0].device) for found in parts]) if parts else None

    @property
    def has_run(self) -> bool:
        return bool(self._seen)

    def outputs(self) -> Tensor | None:
        """(B, ...), where the model gave one answer."""
        return self._joined(lambda seen: None if seen.is_one_of_several else seen.outputs)

    def method_input(self) -> Tensor | None:
        """(B, D). A model may leave its Method to the training step, and return the features."""
        given = self._joined(lambda seen: seen.method_input)
        return given if given is not None else self.features() if self._layer else self.outputs()

    def features(self) -> Tensor:
        """(B, D)"""
        if self._layer:
            found = self._joined(lambda seen: seen.layer_output)
        else:
            found = self.method_input() if self._method else self._joined(Trace.features)
        if found is None:
            raise UserError("The features were not found. Name the submodule that gives them, with layer=.")
        return found.reshape(len(found), -1)

    def linear_shapes(self) -> list[Shape]:
        """The weights' shapes of the linear layers that ran, the head's last. Empty if a norm came after that."""
        seen = next((seen for seen in self._seen.values() if seen.head), None)
        ran = [] if seen is None or seen.is_normalised else [self._modules[name] for name in seen.ran]
        return [(layer.out_features, layer.in_features) for layer in ran if isinstance(layer, nn.Linear)]
