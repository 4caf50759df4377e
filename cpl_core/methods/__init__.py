"""Ordinal heads as plain `nn.Module`s. Each owns its parameters, its loss and its decoding."""

from typing import TYPE_CHECKING, Any

from cpl_core.common.errors import UserError
from cpl_core.methods.options import option_values
from cpl_core.methods.spec import AskedMethod, require_declared, resolve_method
from cpl_core.settings import MethodOptions, Settings

if TYPE_CHECKING:
    from cpl_core.methods.base import Method


def create_method(
    name: AskedMethod, dim: int, n_classes: int, *, n_train: int = 1000, **options: Any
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
    from cpl_core.methods.building import build_method

    method = resolve_method(name)
    if n_classes < 2:
        raise UserError(f"An ordinal method needs at least 2 classes, not {n_classes}.")
    named = {key: options.pop(key) for key in sorted(options.keys() - MethodOptions.model_fields.keys())}
    require_declared(named, [method])
    flags = MethodOptions(**options)
    values = option_values(method.load(), named)
    own = tuple((key, values[key]) for key in method.named_options)
    return build_method(
        method, Blueprint(method.name, dim, n_classes, n_train, method.similarity, flags, own)
    )


def options_for(name: AskedMethod, settings: Settings) -> dict[str, Any]:
    """Those of the settings that `create_method` takes for this method."""
    return settings.model_dump(include=set(MethodOptions.model_fields)) | resolve_method(name).values(
        settings
    )
