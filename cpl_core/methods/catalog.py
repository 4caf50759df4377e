"""Every method by name. It imports no torch, so that the viewer can read it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from cpl_core.errors import UserError, unknown
from cpl_core.methods.own import OwnMethod, as_own, installed_methods
from cpl_core.reference import Reference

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
    "upl-cosine": MethodEntry("UPL, cosine", "proxy:UnconstrainedCosine", "cosine"),
    "hard-linear": MethodEntry("Hard-Linear", "proxy:HardLinear", "euclidean"),
    "hard-semicircular": MethodEntry("Hard-Semicircular", "proxy:HardSemicircular", "cosine"),
    "soft-poisson-euclidean": MethodEntry("Soft-Poisson, Euclidean", "proxy:SoftPoisson", "euclidean"),
    "soft-poisson-cosine": MethodEntry("Soft-Poisson, cosine", "proxy:SoftPoissonCosine", "cosine"),
    "soft-binomial-euclidean": MethodEntry("Soft-Binomial, Euclidean", "proxy:SoftBinomial", "euclidean"),
    "soft-binomial-cosine": MethodEntry("Soft-Binomial, cosine", "proxy:SoftBinomialCosine", "cosine"),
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
# The guess that ignores the input: always the median class of the training labels.
CONSTANT = "constant"
_OTHER_TITLES = RIVALS | {
    CONSTANT: "Always the median",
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


def own_method(asked: object) -> OwnMethod | None:
    """None for a built-in one."""
    if isinstance(asked, str) and asked in METHODS:
        return None
    if (own := as_own(asked)) is None:
        raise unknown("method", str(asked), [*METHODS, *installed_methods(), "FILE.py:Class"])
    if own.name in {*METHODS, *_OTHER_TITLES, "all"} - {CONSTANT}:
        raise UserError(f"{own.origin} would be called {own.name!r}, which is taken. Rename the class.")
    return own


def method_entry(name: str | Reference) -> MethodEntry:
    """It loads a user's own method."""
    own = own_method(name)
    return MethodEntry(own.name, own.origin, own.load().similarity) if own else METHODS[str(name)]  # type: ignore[attr-defined]


def method_names(asked: Iterable[str | type | Reference]) -> list[str | Reference]:
    """The methods that a request means: the proxy variants for none, every built-in one for "all".

    A built-in one is its name, and a user's own a reference. Nothing is loaded.
    """
    found: dict[str, str | Reference] = {}
    for each in [name for word in asked or PROXY_METHODS for name in (METHODS if word == "all" else [word])]:
        method = own_method(each) or str(each)
        if getattr(found.setdefault(str(method), method), "value", None) != getattr(method, "value", None):
            raise UserError(f"Two different methods would be called {str(method)!r}. Rename one class.")
    return list(found.values())


def method_title(name: str) -> str:
    return METHODS[name].title if name in METHODS else _OTHER_TITLES.get(name, name)


def method_rank(name: str) -> int:
    """The place of a method in lists; a user's own come last."""
    return list(METHODS).index(name) if name in METHODS else len(METHODS)
