"""The rivals that are no networks, and a user's own estimators."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from statsmodels.miscmodels.ordinal_model import OrderedModel
from threadpoolctl import threadpool_limits

from cpl_core import UserError, compare
from cpl_core.experiments.comparison.rivals.fitting import Part, gradient_boosting, ordinal_logistic
from cpl_core.methods.catalog import RIVALS
from tests.comparing.brief import BRIEF, LEAST
from tests.support.samples import graded_table, save_images


def test_ordinal_logistic_agrees_with_statsmodels_proportional_odds():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3000, 3))
    labels = np.digitize(vectors @ [1.5, -1, 0] + rng.logistic(size=3000), [-2, 0, 1])
    known = OrderedModel(labels, vectors, distr="logit").fit(method="bfgs", disp=False).predict(vectors)
    part = Part(vectors, labels)
    assert abs(ordinal_logistic(part, part, 4, 0, C=1000)(vectors) - known).max() < 0.02


@pytest.mark.slow
def test_images_are_compared_and_frozen_ones_meet_the_rivals(tmp_path, scores_alone):
    images = save_images(tmp_path / "pictures", size=(32, 32))
    brief = BRIEF | {
        "methods": ["hard-linear", *RIVALS],
        "epochs": 1,
        "trials": 1,
        "inner_folds": 1,
        "record": False,
    }
    raw = compare(images, tmp_path / "raw", **brief)
    assert (
        raw.info.methods == ["hard-linear", "constant"]
        and "They need vectors" in raw.info.data["pictures"].notes[-1]
    )
    model = {"backbone": "test_resnet", "pretrained": False, "freeze": True, "image_size": 32}
    assert set(compare(images, tmp_path / "frozen", **brief | model).scores["method"]) == {
        "hard-linear",
        *RIVALS,
        "constant",
    }


def test_boosting_stops_by_the_weighed_validation_samples():
    vectors = np.random.default_rng(0).normal(size=(200, 1))
    labels = (vectors[:, 0] > 0).astype(int)
    # The samples that count agree with training, and the many that do not count contradict it.
    counts = np.arange(200) < 20
    val = Part(vectors, np.where(counts, labels, 1 - labels), counts.astype(float))
    with threadpool_limits(1):
        weighed, plain = (
            gradient_boosting(Part(vectors, labels), stop, 2, 0, "classes")(vectors).max(axis=1).mean()
            for stop in (val, val._replace(weights=None))
        )
    assert weighed > 0.99 > 0.9 > plain


@pytest.mark.slow
def test_any_scikit_learn_estimator_takes_part(table, tmp_path, here, no_charts):
    control = make_pipeline(StandardScaler(), Ridge())
    others = [
        LinearSVC(),
        GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5]}, cv=2),
        Ridge(alpha=1e9),
    ]
    asked = BRIEF | {"trials": 1, "inner_folds": 1, "record": False, "control": control}
    result = compare(table, tmp_path / "out", methods=["sord", control, *others], **asked)
    maes = result.scores.groupby("method")["mae"].mean()
    assert maes[["ridge", "linearsvc", "kneighborsclassifier"]].max() < 0.4 and maes["ridge-2"] > 0.5
    assert result.info.control == "ridge" and not result.info.failures and not hasattr(others[0], "coef_")
    done = len(here)
    compare(table, tmp_path / "out", methods=["sord", LinearSVC()], **asked)
    with pytest.raises(UserError, match="linearsvc has changed"):
        compare(table, tmp_path / "out", methods=["sord", LinearSVC(C=2)], **asked)
    assert len(here) == done
    with pytest.raises(UserError, match="Pass a classifier or a regressor"):
        compare(table, tmp_path / "other", methods=[StandardScaler()])


@pytest.mark.slow
def test_a_training_fold_with_one_class_has_a_result(tmp_path, no_charts):
    # The one group with the higher grade is in the first fold's test set, or in the second's.
    frame = graded_table(60).assign(grade=np.arange(60) // 50, site=np.arange(60) // 10)
    asked = LEAST | {"methods": ["sord", *RIVALS, LinearSVC()], "record": False}
    result = compare(frame, tmp_path, label="grade", group="site", **asked)
    assert not result.info.failures and (result.scores.groupby("method").size() == 2).all()
    fold = result.predictions.query("label == '1'")["fold"].iloc[0]
    guesses = result.predictions.query(f"fold == {fold} and method != 'sord'")
    assert set(guesses["prediction"]) == {"0"} and set(guesses["method"]) >= {*RIVALS, "linearsvc"}


@pytest.mark.slow
def test_weights_reach_an_estimator_within_others_or_their_lack_is_named(tmp_path, scores_alone):
    frame = graded_table(200).assign(grade=(np.arange(200) % 20 < 2).astype(int))[["weight", "grade"]]
    guess = make_pipeline(StandardScaler(), DummyClassifier())
    search = make_pipeline(GridSearchCV(guess, {"standardscaler__with_std": [True]}, cv=2))
    methods = ["sord", search, KNeighborsClassifier(), GridSearchCV(KNeighborsClassifier(), {"p": [1]})]
    asked = LEAST | {"methods": methods, "record": False, "class_weights": "balanced"}
    result = compare(frame, tmp_path, label="grade", **asked)
    # Each class then has a probability of a half. With no weights it would be 0.09.
    assert result.scores.query("method == 'dummyclassifier'")["rps"].tolist() == pytest.approx([0.25] * 2)
    assert len(result.info.failures) == 2
    assert all("KNeighborsClassifier cannot weigh" in failure for failure in result.info.failures)
