"""CPLClassifier in a scikit-learn pipeline and a grid search: python examples/grid_search.py"""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from cpl_core import CPLClassifier

rng = np.random.default_rng(0)
grades = np.arange(600) % 5
inputs = grades[:, None] + rng.normal(size=(600, 10))
inputs[rng.random(inputs.shape) < 0.05] = np.nan

search = GridSearchCV(
    make_pipeline(SimpleImputer(), CPLClassifier(epochs=15, random_state=0)),
    {"cplclassifier__method": ["upl-euclidean", "hard-linear", "soft-binomial-euclidean"]},
    scoring="neg_mean_absolute_error",
    cv=3,
).fit(inputs, grades)

print(f"{search.best_params_}: cross-validated MAE {-search.best_score_:.2f}")
