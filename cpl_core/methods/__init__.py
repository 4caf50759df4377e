"""Ordinal heads as plain `nn.Module`s. Each owns its parameters, its loss and its decoding."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cpl_core.errors import UserError
from cpl_core.methods.catalog import method_entry
from cpl_core.settings import MethodOptions

if TYPE_CHECKING:
    from cpl_core.methods.base import Method


def create_method(name: str, dim: int, n_classes: int, *, n_train: int = 1000, **options: Any) -> "Method":
    """A head for (B, `dim`) features. `options` are the fields of `MethodOptions`.

    `n_train` is the size of the training set, by which `gp-dnnor` weighs its prior.

    >>> import torch
    >>> method = create_method("hard-linear", dim=8, n_classes=5)
    >>> method.proxies().shape, method(torch.zeros(3, 8)).shape
    (torch.Size([5, 8]), torch.Size([3, 5]))
    >>> method.predict(method.proxies()).tolist()
    [0, 1, 2, 3, 4]
    """
    from cpl_core.methods.base import Blueprint

    entry = method_entry(name)
    if n_classes < 2:
        raise UserError(f"An ordinal method needs at least 2 classes, not {n_classes}.")
    module, class_name = entry.home.split(":")
    method_class = getattr(import_module(f"{__name__}.{module}"), class_name)
    return method_class(Blueprint(name, dim, n_classes, n_train, entry.similarity, MethodOptions(**options)))
