"""The settings that each method tries."""

import zlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from cpl_core.backbones import backbone_of
from cpl_core.backbones.base import Space
from cpl_core.methods.catalog import RIVALS
from cpl_core.methods.spec import AskedMethod, MethodSpec, resolve_method
from cpl_core.settings import Settings

Trial = dict[str, Any]

_PROXIES: Space = {"proxy_lr_factor": (3.0, 10.0, 30.0)}
# Each one's first value is the first trial's.
_OF_RIVALS: dict[str, Space] = {
    "gradient-boosting": {
        "target": ("classes", "number"),
        "learning_rate": (0.1, 0.05, 0.2),
        "max_leaf_nodes": (31, 4, 12),
        "min_samples_leaf": (20, 2, 6),
        "max_features": (1.0, 0.4),
    },
    "random-forest": {
        "target": ("classes", "number"),
        "max_features": ("sqrt", 0.5, 1.0),
        "min_samples_leaf": (1, 2, 5, 10),
    },
    "ordinal-logistic": {"C": (1.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 3.0, 10.0, 100.0, 1000.0)},
}


def own_space(method: AskedMethod) -> Space:
    """The values that its options ask for. A user's method also has those of the options that its base reads."""
    from cpl_core.methods.proxy import inherited_options

    spec = resolve_method(method)
    options = inherited_options(spec.load()) | spec.named_options if spec.own else spec.options
    return {
        name: option.tries if option.is_builtin else [option.typed(name, value) for value in option.tries]
        for name, option in options.items()
        if option.tries
    }


def _network_space(method: MethodSpec, defaults: Settings) -> Space:
    has_proxy_rate = method.similarity or (method.has_fast_parameters and not method.own)
    return {
        **backbone_of(defaults).tries(defaults),
        **(_PROXIES if has_proxy_rate else {}),
        **own_space(method),
    }


def _draws(name: str, values: Sequence[Any], count: int) -> list[Any]:
    """The values, shuffled again and again, so that each is tried about equally often.

    The order follows from the name alone, so all methods meet a setting that they share in the same way.
    """
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return [values[place] for _ in range(count) for place in rng.permutation(len(values))][:count]


def trials_for(method: AskedMethod, defaults: Settings, fixed: Collection[str], count: int) -> list[Trial]:
    """At most `count` different trials, the resolved `defaults` first. `fixed` names are left alone."""
    if str(method) in RIVALS:
        space = _OF_RIVALS[str(method)]
        first = {name: values[0] for name, values in space.items()}
    else:
        network = resolve_method(method)
        space = {
            name: values for name, values in _network_space(network, defaults).items() if name not in fixed
        }
        own = network.named_options
        first = {name: own[name].default if name in own else getattr(defaults, name) for name in space}
    columns = [_draws(name, values, 4 * count) for name, values in space.items()]
    distinct = dict.fromkeys([tuple(first.values()), *zip(*columns, strict=True)])
    return [dict(zip(space, values, strict=True)) for values in list(distinct)[:count]]
