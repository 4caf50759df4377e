"""Finding doubtful labels."""

import numpy as np
import pandas as pd
import pytest

from cpl_core import audit
from cpl_core.analysis.confidence.label_errors import doubt
from tests.support.samples import graded_table


def test_doubt_grows_with_the_distance_of_a_label():
    p = np.array([[0.9, 0.05, 0.05]] * 3 + [[0.5, 0.5, 0.0], [1.0, 0, 0]])
    right, near, far, tied, certain = doubt(p, np.array([0, 1, 2, 0, 0]))
    assert certain == 0 < right < tied < near < far < 1


@pytest.mark.slow
def test_the_audit_finds_moved_labels(tmp_path, cpl):
    frame = graded_table(240).assign(id=[f"=cup{row}" for row in range(240)])
    frame.loc[[4, 8, 12], "grade"], frame.loc[[7, 11], "grade"] = 6, 4
    frame.to_csv(tmp_path / "cups.csv", index=False)
    cpl("audit", tmp_path / "cups.csv", "-o", tmp_path / "cups.csv", status=2)
    cpl("audit", tmp_path / "cups.csv", "-o", tmp_path / "audit.csv", "--epochs", 12, "--lr", 0.01)
    table = pd.read_csv(tmp_path / "audit.csv")
    assert list(table.columns[:4]) == ["id", "label", "suggested", "score"] and len(table) == 240
    assert table["score"].is_monotonic_decreasing
    assert set(table["id"][:5]) == {f"'=cup{row}" for row in (4, 8, 12, 7, 11)}
    assert set(zip(table["label"][:5], table["suggested"][:5], strict=True)) == {(6, 3), (4, 6)}


@pytest.mark.slow
def test_the_audit_grades_a_sample_unseen_and_a_group_together():
    """Labels that only memory can give, in pairs of copies."""
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(rng.normal(size=(60, 30)))
        .add_prefix("x")
        .assign(grade=rng.integers(0, 2, 60), pair=range(60))
    )
    table = audit(pd.concat([frame, frame]), group="pair", methods="classification", epochs=30)
    assert (table["label"] == table["suggested"]).mean() < 0.7
