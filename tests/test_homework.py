"""The homework notebook, as handed out and as solved. The teacher's notes point here for the solutions."""

import pytest

from tests.support.processes import ROOT

# What each task's cell holds, and what a student writes in its place.
SOLUTIONS = {
    "def mae(predicted, true): ...": """
def mae(predicted, true):
    return (predicted - true).abs().float().mean()""",
    "def p(features, proxies): ...": """
def p(features, proxies):
    nearness = 1 / (1 + torch.cdist(features, proxies) ** 2)
    return nearness / nearness.sum(dim=1, keepdim=True)""",
    "def basic_loss(features, grades, proxies): ...": """
def basic_loss(features, grades, proxies):
    q = p(proxies[grades], proxies)
    return (q * (q / p(features, proxies)).log()).sum(dim=1).mean()""",
    "[[-2, 0], [-1, 0], [0, 0], [1, 0], [2, 0]]": "[[0, 0], [-4, 0], [-4, 4], [0, 5], [0, 2]]",
    "[0, 4]": "[0, 0]",
}


@pytest.mark.slow
def test_each_task_fails_as_handed_out_and_passes_when_solved(monkeypatch):
    import nbformat

    monkeypatch.syspath_prepend(ROOT / "examples")
    notebook, names, solved = (
        nbformat.read(ROOT / "examples" / "homework.ipynb", 4),
        {"__name__": "homework"},
        [],
    )
    for source in (cell.source for cell in notebook.cells if cell.cell_type == "code"):
        for blank in (blank for blank in SOLUTIONS if blank in source):
            with pytest.raises(names["checks"].NotYet):
                exec(source, names)
            source = source.replace(blank, SOLUTIONS[blank])
            solved.append(blank)
        exec(source, names)
    assert solved == list(SOLUTIONS)
    with pytest.raises(names["checks"].NotYet, match="downwards"):
        names["checks"].check_mae(lambda predicted, true: (predicted - true).float().mean())
