"""A class to a method. A user's own is also made to train like the built-in ones."""

from dataclasses import replace
from functools import lru_cache

import torch
from torch import Tensor

from cpl_core.methods.base import Blueprint, Method
from cpl_core.methods.layouts import Layout
from cpl_core.methods.options import build
from cpl_core.methods.proxy import LayoutMethod
from cpl_core.methods.spec import MethodSpec


def _build(owner: type, blueprint: Blueprint) -> Method:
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
    from cpl_core.methods.checking import why_not_stackable

    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        return not why_not_stackable(_build(owner, blueprint))


def build_own(owner: type, blueprint: Blueprint) -> Method:
    method = _build(owner, blueprint)
    method.stackable = method.stackable and _stacks(owner, replace(blueprint, n_train=1000))
    return method


def build_method(method: MethodSpec, blueprint: Blueprint) -> Method:
    return build_own(method.load(), blueprint) if method.own else method.load()(blueprint)
