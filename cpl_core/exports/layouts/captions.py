"""What a figure or a clip says of its scene, and what it cannot carry."""

from collections import defaultdict
from collections.abc import Sequence

from cpl_core.common.errors import counted, listed
from cpl_core.exports.drawing.fonts import legible
from cpl_core.runs.reader import Run
from cpl_core.viewer.distributions import MOST_CURVES
from cpl_core.viewer.state import SIDES, SceneState
from cpl_core.viewer.views import RunView, panel_notes

_COLOURINGS = {
    "prediction": "prediction",
    "error": "size of error",
    "peaks": "the peaks of P",
    "width": "the width of the 90% range",
}


def own_words(runs: Sequence[Run]) -> list[str]:
    """The user's names that a picture of these runs may hold."""
    names = [name for run in runs for name in (run.title, run.info.data.name, *run.info.classes)]
    return list(dict.fromkeys([*names, *panel_notes(runs)]))


def scene_words(views: Sequence[RunView], state: SceneState) -> str:
    """The same with a column's names, as one text for which fonts are found."""
    groups = [state.by, *(name for name, _ in state.colour_key), *state.hidden_groups]
    return "".join([*own_words([view.run for view in views]), *groups])


def not_carried(runs: Sequence[Run], state: SceneState) -> list[str]:
    """What the player shows of this state, and a figure or a clip does not."""
    is_plane = state.view == "linear" and any(run.shapes(0)["features"][1] <= 2 for run in runs)
    shown = {
        "the third dimension": state.view == "space",
        "the zoom": state.zoom,
        "the trails": state.trails or state.sample,
        "the decision regions": is_plane and state.regions and state.model_fields_set,
        "the raters' thresholds": state.model_fields_set
        and any(run.tracked.panel and run.tracked.panel.raters for run in runs),
    }
    return [name for name, is_shown in shown.items() if is_shown]


def _samples_phrase(views: Sequence[RunView], state: SceneState) -> str:
    """Which samples the dots are, and how many each panel has."""
    counts: dict[str, set[int]] = defaultdict(set)
    for view in views:
        for side in state.sides(view):
            counts[SIDES[side][1]].add(int((state.levels(view, side) > 0).sum()))
    named = [f"{'up to ' * (len(own) > 1)}{max(own):,} {word}" for word, own in counts.items()]
    dots = "group centres" if all(view.run.tracked.texts.are_centres for view in views) else "samples"
    return f"{' and '.join(named)} {dots}" + ", on the same axes" * (state.part == "all" and len(named) > 1)


def scene_caption(views: Sequence[RunView], picture: str, state: SceneState, below: str) -> str:
    """`below` says what stands under each layout."""
    hidden = [name for place, name in enumerate(views[0].run.info.classes) if place in state.hidden]
    caught = {
        key for view in views for key, level in zip(view.keys, state.levels(view), strict=True) if level
    }
    view = (
        "UMAP view" if picture == "umap" else "The layer's main plane" if state.depth < 1 else "Linear view"
    )
    parts = [
        f"{view} of {_samples_phrase(views, state)}",
        f"coloured by {_COLOURINGS[state.colour]}" if state.colour in _COLOURINGS else "",
        f"coloured by {state.by}" if state.colour == "column" and state.colour_key else "",
        *(f"without {groups}" for groups in state.hidden_groups),
        f"without class {', '.join(hidden)}" if hidden else "",
        f"{counted(len(caught & state.lasso), 'sample')} in the lasso" if caught & state.lasso else "",
    ]
    said = [", ".join(filter(None, parts)) + "."]
    if picture == "linear":
        are_pooled = any(len(view.run.info.classes) > MOST_CURVES for view in views)
        said.append(
            f"Curves: the density of {'neighbouring grades' if are_pooled else 'each grade'}, at equal height."
        )
    said.append(f"Below: {below}.")
    if lost := not_carried([view.run for view in views], state):
        said.append(f"Not shown: {', '.join(lost)}.")
    return " ".join(said)


def picture_notes(runs: Sequence[Run], state: SceneState, is_clip: bool, has_epochs: bool) -> list[str]:
    """For whoever asks for a figure or a clip."""
    notes = [f"It cannot show {', '.join(lost)}."] if (lost := not_carried(runs, state)) else []
    if is_clip and state.depth < 1:
        notes.append("A clip plays all the layers, from the input to the features.")
    elif is_clip and (state.epoch or state.best):
        notes.append("A clip plays all the epochs, and does not stop at this one.")
    elif has_epochs and state.depth < 1:
        notes.append("Only the kept epoch has layers, so --epochs does not apply.")
    if undrawn := [name for name in own_words(runs) if legible(name) != name]:
        notes.append(
            f"No font on this machine has all the letters of {listed(undrawn, 3)}, so … stands for them. "
            "Install one that does, such as Noto Sans CJK for Chinese, Japanese and Korean."
        )
    return notes
