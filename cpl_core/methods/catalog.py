"""Every method by name. It imports no torch, so that the viewer can read it."""

from dataclasses import dataclass
from typing import Literal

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
    "centred-linear": MethodEntry("Centred line", "lines:CentredLinear", "euclidean"),
    "spaced-linear": MethodEntry("Spaced line", "lines:SpacedLinear", "euclidean"),
    "emd": MethodEntry("Squared EMD", "baselines.emd:Emd"),
    "weighted-kappa": MethodEntry("Weighted kappa", "baselines.weighted_kappa:WeightedKappa"),
    "cumulative-link": MethodEntry("Cumulative link", "baselines.cumulative_link:CumulativeLink"),
    "beta-labels": MethodEntry("Beta labels", "baselines.beta_labels:BetaLabels"),
    "copoc": MethodEntry("COPOC", "baselines.copoc:Copoc"),
    "slace": MethodEntry("SLACE", "baselines.slace:Slace"),
    "rank-n-contrast": MethodEntry("Rank-N-Contrast", "baselines.rank_n_contrast:RankNContrast"),
}
# The paper's eight variants, and this project's own two.
PROXY_METHODS = tuple(METHODS)[:8]
OWN_LINES = ("centred-linear", "spaced-linear")
# The names that came after users could name methods. A user's method that has one keeps it.
LATER_NAMES = tuple(METHODS)[tuple(METHODS).index("centred-linear") :]
# Each similarity's unconstrained control.
CONTROLS = {"euclidean": "upl-euclidean", "cosine": "upl-cosine"}
CPL_METHODS = tuple(name for name in PROXY_METHODS if name not in CONTROLS.values())
LAYOUT_METHODS = (*CPL_METHODS, *OWN_LINES)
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
# A row of the results that is no method. No class can have this name.
RATER = "held-out rater"
OTHER_TITLES = RIVALS | {
    RATER: "A held-out rater",
    CONSTANT: "Always the median",
    BEST_CPL: "CPL, chosen on validation",
    BEST_BASELINE: "Baseline, chosen on validation",
}
# Where a newcomer starts: the control, and the two layouts with the best validation ranks on the classic tables.
STARTING_METHODS = (CONTROLS["euclidean"], *OWN_LINES)
# The five layouts of the authors' figure.
FIGURE_METHODS = (
    "upl-euclidean",
    "hard-linear",
    "hard-semicircular",
    "soft-poisson-euclidean",
    "soft-binomial-euclidean",
)


def method_title(name: str) -> str:
    return METHODS[name].title if name in METHODS else OTHER_TITLES.get(name, name)


def method_rank(name: str) -> int:
    """The place of a method in lists: those with proxies, the baselines, and then a user's own."""
    order = sorted(METHODS, key=lambda known: not METHODS[known].similarity)
    return order.index(name) if name in METHODS else len(METHODS)
