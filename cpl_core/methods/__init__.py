"""Ordinal heads as plain `nn.Module`s. Each owns its parameters, its loss and its decoding."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cpl_core.errors import UserError
from cpl_core.methods.catalog import method_entry, own_method, own_options, require_declared
from cpl_core.methods.options import option_values
from cpl_core.settings import MethodOptions, Settings

if TYPE_CHECKING:
    from cpl_core.methods.base import Method


def create_method(
    name: str | type, dim: int, n_classes: int, *, n_train: int = 1000, **options: Any
) -> "Method":
    """A head for (B, `dim`) features. `options` are the fields of `MethodOptions`, and the method's own.

    `name` may be a class of your own, or FILE.py:Class.
    `n_train` is the size of the training set, by which `gp-dnnor` weighs its prior.

    >>> import torch
    >>> method = create_method("hard-linear", dim=8, n_classes=5)
    >>> method.proxies().shape, method(torch.zeros(3, 8)).shape
    (torch.Size([5, 8]), torch.Size([3, 5]))
    >>> method.predict(method.proxies()).tolist()
    [0, 1, 2, 3, 4]
    """
    from cpl_core.methods.base import Blueprint

    own = own_method(name)
    entry = method_entry(own or str(name))
    if n_classes < 2:
        raise UserError(f"An ordinal method needs at least 2 classes, not {n_classes}.")
    if own:
        from cpl_core.methods.building import build_own

        asked = {key: options.pop(key) for key in options.keys() - MethodOptions.model_fields.keys()}
        require_declared(asked, [own])
        values = tuple(option_values(own.load(), asked).items())
        sizes = dim, n_classes, n_train
        return build_own(
            own.load(), Blueprint(str(own), *sizes, entry.similarity, MethodOptions(**options), values)
        )
    module, class_name = entry.home.split(":")
    method_class = getattr(import_module(f"{__name__}.{module}"), class_name)
    return method_class(
        Blueprint(str(name), dim, n_classes, n_train, entry.similarity, MethodOptions(**options))
    )


def options_for(name: str, settings: Settings) -> dict[str, Any]:
    """Those of the settings that `create_method` takes for this method."""
    declared = own_options([name])
    own = {key: value for key, value in settings.set if key in declared}
    return settings.model_dump(include=set(MethodOptions.model_fields)) | own
