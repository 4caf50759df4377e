"""Figures from Wang et al., AAAI 2023, with VGG-16. They are quoted, not measured here."""

import pandas as pd

from cpl_core.methods.catalog import method_title

SOURCE = "Wang, Jiang, Yin, Cheng, Ge and Gu, AAAI 2023 (VGG-16)"
DATA_SETS = {
    "historical-color": "Historical Color",
    "adience": "Adience",
    "aesthetics": "Aesthetics, overall",
}
# Accuracy in percent and MAE, in the order of DATA_SETS.
RESULTS: dict[str, tuple[tuple[float, float] | None, ...]] = {
    "classification": ((48.94, 0.89), (54.0, 0.61), (69.45, 0.376)),
    "regression": ((42.24, 0.79), (56.3, 0.56), (70.80, 0.390)),
    "ranking": ((44.67, 0.81), (56.7, 0.54), (68.96, 0.326)),
    "cnnpor": ((50.12, 0.82), (57.4, 0.55), (70.05, 0.316)),
    "gp-dnnor": ((46.60, 0.76), (57.4, 0.54), None),
    "sord": (None, (59.6, 0.49), (72.03, 0.290)),
    "poes": ((54.68, 0.66), (60.5, 0.47), (72.44, 0.287)),
    "upl-euclidean": ((52.20, 0.71), (58.1, 0.48), (69.56, 0.320)),
    "upl-cosine": ((51.32, 0.74), (56.8, 0.51), (70.31, 0.318)),
    "hard-linear": ((55.71, 0.63), (61.6, 0.43), (73.02, 0.280)),
    "hard-semicircular": ((55.41, 0.64), (61.8, 0.43), (72.77, 0.284)),
    "soft-poisson-euclidean": ((57.28, 0.65), (61.3, 0.45), (72.90, 0.287)),
    "soft-poisson-cosine": ((56.99, 0.65), (61.1, 0.46), (72.82, 0.286)),
    "soft-binomial-euclidean": ((57.96, 0.66), (62.1, 0.44), (73.37, 0.286)),
    "soft-binomial-cosine": ((57.66, 0.65), (61.9, 0.44), (73.21, 0.287)),
}


def published_table() -> pd.DataFrame:
    """A row a method and a column a data set; cells read "accuracy % / MAE"."""
    rows = [
        [method_title(method), *(f"{pair[0]:g} / {pair[1]:g}" if pair else "" for pair in pairs)]
        for method, pairs in RESULTS.items()
    ]
    return pd.DataFrame(rows, columns=["Method", *DATA_SETS.values()])
