"""Making a method. A user's own is also made to train like the built-in ones."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from cpl_core.common.errors import UserError
from cpl_core.methods.base import Blueprint, Method
from cpl_core.methods.layouts import Layout
from cpl_core.methods.options import build
from cpl_core.methods.probing import why_not_stackable
from cpl_core.methods.proxy import LayoutMethod
from cpl_core.methods.spec import AskedMethod, require_declared, resolve_method
from cpl_core.settings import MethodOptions, Settings


def create_method(
    name: AskedMethod, dim: int, n_classes: int, *, n_train: int = 1000, **options: Any
) -> Method:
    """A head for (B, `dim`) features. `options` are the fields of `MethodOptions`, and the method's own.

    `name` may be a class of your own, or FILE.py:Class.
    `n_train` is the size of the training set, by which `gp-dnnor` weighs its prior.

    >>> method = create_method("hard-linear", dim=8, n_classes=5)
    >>> method.proxies().shape, method(torch.zeros(3, 8)).shape
    (torch.Size([5, 8]), torch.Size([3, 5]))
    >>> method.predict(method.proxies()).tolist()
    [0, 1, 2, 3, 4]
    """
    spec = resolve_method(name)
    if n_classes < 2:
        raise UserError(f"An ordinal method needs at least 2 classes, not {n_classes}.")
    named = {key: options.pop(key) for key in sorted(options.keys() - MethodOptions.model_fields.keys())}
    require_declared(named, [spec])
    own = tuple(spec.values(named).items())
    blueprint = Blueprint(spec.name, dim, n_classes, n_train, spec.similarity, MethodOptions(**options), own)
    if not spec.own:
        return spec.load()(blueprint)
    method = _build_own(spec.load(), blueprint)
    method.stackable = method.stackable and _stacks(spec.load(), replace(blueprint, n_train=1000))
    return method


def options_for(name: AskedMethod, settings: Settings) -> dict[str, Any]:
    """Those of the settings that `create_method` takes for this method."""
    flags = settings.model_dump(include=set(MethodOptions.model_fields))
    return flags | resolve_method(name).values(dict(settings.set))


def _build_own(owner: type, blueprint: Blueprint) -> Method:
    is_layout = issubclass(owner, Layout)
    method = LayoutMethod(blueprint, owner) if is_layout else build(owner, dict(blueprint.own), blueprint)
    for module in method.modules():
        # As buffers, plain tensors are stored with the run, move to its device, and differ within a stack.
        for name in [name for name, value in vars(module).items() if isinstance(value, Tensor)]:
            module.register_buffer(name, vars(module).pop(name).detach())
    for tensor in (*method.parameters(), *method.buffers()):
        tensor.data = tensor.data.clone(memory_format=torch.contiguous_format)
    method.is_custom = True
    return method.float()


@lru_cache(maxsize=256)
def _stacks(owner: type, blueprint: Blueprint) -> bool:
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        return not why_not_stackable(_build_own(owner, blueprint))
