"""What the player and Python both work out comes out the same."""

import numpy as np
import pytest

from cpl_core import open_run
from cpl_core.common.locations import DEMOS
from cpl_core.viewer.distributions import densities, pools, quantile_places
from cpl_core.viewer.palette import COLOUR_KEYS, class_colours, thinned_classes
from cpl_core.viewer.state import read_state
from cpl_core.viewer.views import run_view


def import_all(source, *modules):
    """Makes what they export the page's own names."""
    for name in modules:
        source.evaluate("async (name) => void Object.assign(window, await import(`../${name}.js`))", name)


@pytest.mark.parametrize(
    ("demo", "colours"), [("spiral", ["prediction", "error", "peaks", "width"]), ("spiral-raters", ["error"])]
)
def test_the_browser_colours_samples_as_python_does(demo, colours, source):
    view = run_view(open_run(DEMOS / demo / "upl-euclidean-seed0"))
    import_all(source, "player/colouring")
    run = {
        "N": len(view.keys),
        "samples": {"labels": view.column("labels").tolist(), "colours": class_colours(8).tolist()}
        | {"classes": view.run.info.classes, "votes": view.votes.ravel().tolist()},
        "arrays": {name: view.arrays[name].ravel().tolist() for name in ("predicted", "peak_kind", "width")},
    }
    found = source.evaluate(
        """([colourKeys, run, colourings]) => {
             for (const name in run.arrays) run.arrays[name] = Uint8Array.from(run.arrays[name]);
             run.samples.votes = Float32Array.from(run.samples.votes);
             return colourings.map((colour) => {
               const { codeOf, colours } = colourScheme({ scene: { colourKeys }, state: { colour } }, run, 5);
               return run.samples.labels.map((_, index) => colours[codeOf(index)]);
             });
           }""",
        [COLOUR_KEYS, run, colours],
    )
    assert found == [read_state(f"colour={colour}").colours(view, 5)[0].tolist() for colour in colours]


def test_the_browser_works_out_densities_bands_and_labels_as_python_does(source):
    import_all(source, "drawing/densities", "drawing/bars", "drawing/marks")
    rng = np.random.default_rng(0)
    for n_classes, is_round in ((3, False), (50, False), (5, True)):
        labels = rng.integers(n_classes, size=300)
        places = (labels / n_classes + rng.normal(0, 0.04, 300)).astype(np.float32) % 1
        found = source.evaluate(
            """([places, labels, K, isRound]) => {
                 const track = { bins: 90, isRound, binOf: (x) => Math.floor(90 * x) };
                 const pixels = places.flatMap((x) => [x, 0]);
                 return densitiesOn(track, pixels, [...labels.keys()], labels, K).map((curve) => [...curve]);
               }""",
            [places.tolist(), labels.tolist(), n_classes, is_round],
        )
        groups = pools(n_classes)
        assert np.allclose(found, densities(places, groups[labels], groups[-1] + 1, 90, is_round), atol=1e-4)
    rows = rng.dirichlet(np.full(20, 0.3), 10)
    found = source.evaluate("rows => rows.map((row) => quantilePlace(row, 0.9))", rows.tolist())
    assert found == pytest.approx(quantile_places(rows, 0.9))
    marks = [str(grade) for grade in range(1, 201)]
    assert source.evaluate("marks => thinnedClasses(marks, 8)", marks) == thinned_classes(marks, 8)
    placed = source.evaluate(
        "marks => proxyLabels({ scale: 1 }, marks.map((_, k) => [k / 2, 0]), marks, 5, -1)", marks
    )
    edges = sorted(
        (label["x"] - 3 * len(label["text"]), label["x"] + 3 * len(label["text"])) for label in placed
    )
    assert len(placed) > 2 and (np.diff(np.ravel(edges)) > 0).all()


def test_the_browser_rounds_as_python_does(source):
    values = [count / whole for whole in (8, 200, 360) for count in range(401)]
    script = "([all, digits]) => import('../common/text.js').then(({ fixed }) => all.map(own => fixed(own, digits)))"
    for digits in (0, 2):
        assert source.evaluate(script, [values, digits]) == [f"{value:.{digits}f}" for value in values]
