"""The settings that each method tries. docs/compare.md lists them."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from cpl_core.methods.catalog import RIVALS, method_entry, own_method, own_options
from cpl_core.settings import Settings

Trial = dict[str, Any]
Space = Mapping[str, Sequence[Any]]

# As multiples of the default rate, which differs between backbones.
_RATES = (1 / 3, 1, 3)
_MLP: Space = {"dropout": (0.0, 0.1, 0.3), "weight_decay": (0.01, 0.3)}
_IMAGE_NETWORK: Space = {"weight_decay": (0.01, 0.1, 1.0)}
_TABLE: Space = {"lr": (0.003, 0.01, 0.02), "pieces": (0, 8)}
# Longer training gained nothing on validation data where a table is too small for batches of 64.
_LARGE_TABLE: Space = {"epochs": (40, 40, 120)}
_PROXIES: Space = {"proxy_lr_factor": (3.0, 10.0, 30.0)}
_COSINE: Space = {"scale": (4.0, 6.0, 10.0, 16.0)}
_POISSON: Space = {"alpha": (2.0, 6.0, 12.0), "tau_poisson": (0.05, 0.11, 0.25)}
_BINOMIAL: Space = {"alpha": (2.0, 6.0, 12.0), "tau_binomial": (0.06, 0.13, 0.3)}
_OWN: dict[str, Space] = {
    "soft-poisson-euclidean": _POISSON,
    "soft-poisson-cosine": _POISSON,
    "soft-binomial-euclidean": _BINOMIAL,
    "soft-binomial-cosine": _BINOMIAL,
    "cnnpor": {"pair_weight": (0.1, 0.3, 1.0, 3.0)},
    "gp-dnnor": {"gp_prior_weight": (0.1, 1.0, 3.0), **_PROXIES},
    "sord": {"sord_sharpness": (0.5, 1.0, 2.0, 4.0)},
    "poes": {"poes_prior_weight": (1e-5, 1e-4, 1e-2), "poes_triplet_weight": (1e-5, 1e-4, 1e-2)},
    "coral": _PROXIES,
}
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


def own_space(method: str) -> Space:
    """Of a user's method: the values that its options ask for, and the weight of a soft target's loss."""
    options, own = own_options([method]), own_method(method)
    space = {
        name: [one.typed(name, value) for value in one.tries] for name, one in options.items() if one.tries
    }
    return {"alpha": _POISSON["alpha"], **space} if own and hasattr(own.load(), "log_target") else space


def _network_space(method: str, defaults: Settings) -> Space:
    similarity, on_table = method_entry(method).similarity, defaults.image_size is None
    on_table &= defaults.backbone == "mlp"
    return {
        "lr": [float(f"{factor * (defaults.lr or 0):.1g}") for factor in _RATES],
        **(_MLP if defaults.freeze or defaults.backbone == "mlp" else _IMAGE_NETWORK),
        **(_TABLE if on_table else {}),
        **(_LARGE_TABLE if on_table and (defaults.batch_size or 0) >= 64 else {}),
        **(_PROXIES if similarity else {}),
        **(_COSINE if similarity == "cosine" else {}),
        **_OWN.get(method, {}),
        **own_space(method),
    }


def _draws(name: str, values: Sequence[Any], count: int) -> list[Any]:
    """The values, shuffled again and again, so that each is tried about equally often.

    The order follows from the name alone, so all methods meet a setting that they share in the same way.
    """
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return [values[place] for _ in range(count) for place in rng.permutation(len(values))][:count]


def trials_for(method: str, defaults: Settings, fixed: Collection[str], count: int) -> list[Trial]:
    """At most `count` different trials, the resolved `defaults` first. `fixed` names are left alone."""
    if method in RIVALS:
        space = _OF_RIVALS[method]
        first = {name: values[0] for name, values in space.items()}
    else:
        space = {
            name: values for name, values in _network_space(method, defaults).items() if name not in fixed
        }
        own = own_options([method])
        first = {name: own[name].default if name in own else getattr(defaults, name) for name in space}
    columns = [_draws(name, values, 4 * count) for name, values in space.items()]
    distinct = dict.fromkeys([tuple(first.values()), *zip(*columns, strict=True)])
    return [dict(zip(space, values, strict=True)) for values in list(distinct)[:count]]
