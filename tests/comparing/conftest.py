"""Fixtures that spare a comparison the work that a test does not look at."""

from functools import partial

import pytest

from cpl_core.experiments.comparison import command
from cpl_core.experiments.comparison.rivals import fitting
from tests.support.workers import working_here


@pytest.fixture
def here(monkeypatch):
    """Lists the entries that are trained. A forest needs only a few of its trees to show that it takes part."""
    monkeypatch.setitem(fitting._FITTERS, "random-forest", partial(fitting.random_forest, n_estimators=20))
    with working_here() as taken:
        yield taken


@pytest.fixture
def no_charts(monkeypatch, here):
    monkeypatch.setattr(command, "save_figures", lambda *_: None)


@pytest.fixture
def scores_alone(monkeypatch, no_charts, here):
    """Saves the time of what follows from the scores."""
    monkeypatch.setattr(command, "keep_winners", lambda *_: None)
    return here
