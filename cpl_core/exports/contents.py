"""What an export holds of its samples, in words, for whoever is about to hand it on."""

from collections.abc import Sequence

from cpl_core.common.errors import listed
from cpl_core.data.previews import KEPT_COLUMNS, SampleTexts
from cpl_core.runs.schema import Tracked


def ids_text(id_columns: Sequence[object]) -> str:
    named = list(dict.fromkeys(filter(None, id_columns)))
    return f"ids (from {listed(named)})" if named else "ids"


def _held(blocks: Sequence[SampleTexts]) -> str:
    if not (blocks := [block for block in blocks if not block.are_centres]):
        return "It holds no sample, only the centres of groups of them."
    names = list(dict.fromkeys(name for block in blocks for name in block.columns))
    pictures = ", pictures" * any(block.tile for block in blocks)
    columns = f"these columns: {listed(names, KEPT_COLUMNS * len(blocks))}" if names else "no other column"
    return f"It holds samples' {ids_text([block.id_column for block in blocks])}{pictures} and grades, and {columns}."


def columns_note(blocks: Sequence[Tracked]) -> str:
    """Of a page or a site, which holds all that these do."""
    are_named = any(block.ratings and block.ratings.names for block in blocks)
    return _held([block.texts for block in blocks]) + " It also holds raters' names." * are_named


def ids_note(blocks: Sequence[SampleTexts]) -> str:
    """Of a file that holds only what a model made of them."""
    return _held([block.model_copy(update={"columns": [], "tile": None}) for block in blocks])
