"""Every method by name. It imports no torch, so that the viewer can read it."""

from dataclasses import dataclass
from typing import Literal

from cpl_core.errors import unknown

Similarity = Literal["euclidean", "cosine"]


@dataclass(frozen=True)
class MethodEntry:
    title: str
    # "module:Class" under cpl_core.methods.
    home: str
    # None for a baseline, which has no proxies.
    similarity: Similarity | None = None


METHODS = {
    "upl-euclidean": MethodEntry("UPL, Euclidean", "proxy:Unconstrained", "euclidean"),
    "upl-cosine": MethodEntry("UPL, cosine", "proxy:Unconstrained", "cosine"),
    "hard-linear": MethodEntry("Hard-Linear", "proxy:HardLinear", "euclidean"),
    "hard-semicircular": MethodEntry("Hard-Semicircular", "proxy:HardSemicircular", "cosine"),
    "soft-poisson-euclidean": MethodEntry("Soft-Poisson, Euclidean", "proxy:SoftPoisson", "euclidean"),
    "soft-poisson-cosine": MethodEntry("Soft-Poisson, cosine", "proxy:SoftPoisson", "cosine"),
    "soft-binomial-euclidean": MethodEntry("Soft-Binomial, Euclidean", "proxy:SoftBinomial", "euclidean"),
    "soft-binomial-cosine": MethodEntry("Soft-Binomial, cosine", "proxy:SoftBinomial", "cosine"),
    "classification": MethodEntry("Classification", "baselines.classification:Classification"),
    "regression": MethodEntry("Regression", "baselines.regression:Regression"),
    "ranking": MethodEntry("Ranking", "baselines.ranking:Ranking"),
    "cnnpor": MethodEntry("CNNPOR", "baselines.cnnpor:Cnnpor"),
    "gp-dnnor": MethodEntry("GP-DNNOR", "baselines.gp_dnnor:GpDnnor"),
    "sord": MethodEntry("SORD", "baselines.sord:Sord"),
    "poes": MethodEntry("POEs", "baselines.poes:Poes"),
    "coral": MethodEntry("CORAL", "baselines.coral:Coral"),
    "corn": MethodEntry("CORN", "baselines.corn:Corn"),
}
PROXY_METHODS = tuple(name for name, entry in METHODS.items() if entry.similarity)
# Each similarity's unconstrained control.
CONTROLS = {"euclidean": "upl-euclidean", "cosine": "upl-cosine"}
CPL_METHODS = tuple(name for name in PROXY_METHODS if name not in CONTROLS.values())
# What a practitioner would use on a table in place of a network. Only `cpl compare` fits them.
RIVALS = {
    "gradient-boosting": "Gradient boosting",
    "random-forest": "Random forest",
    "ordinal-logistic": "Ordinal logistic",
}
# In each fold of a comparison, the method of its kind with the lowest validation MAE.
BEST_CPL, BEST_BASELINE = "best-cpl", "best-baseline"
_OTHER_TITLES = RIVALS | {
    BEST_CPL: "CPL, chosen on validation",
    BEST_BASELINE: "Baseline, chosen on validation",
}
# The five layouts of the authors' figure.
FIGURE_METHODS = (
    "upl-euclidean",
    "hard-linear",
    "hard-semicircular",
    "soft-poisson-euclidean",
    "soft-binomial-euclidean",
)


def method_entry(name: str) -> MethodEntry:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def method_names(asked: tuple[str, ...]) -> list[str]:
    """The methods that a request means: the proxy variants for none, every one for "all"."""
    names = list(METHODS if "all" in asked else dict.fromkeys(asked or PROXY_METHODS))
    for name in names:
        method_entry(name)
    return names


def method_title(name: str) -> str:
    return METHODS[name].title if name in METHODS else _OTHER_TITLES.get(name, name)


def method_rank(name: str) -> int:
    """The place of a method in lists; a user's own come last."""
    return list(METHODS).index(name) if name in METHODS else len(METHODS)
