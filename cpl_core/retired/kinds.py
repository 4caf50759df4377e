"""The kinds of input, with their halves in `data` and in `training` together."""

from cpl_core.training.inputs import INPUT_KINDS, input_kind
from cpl_core.training.inputs.base import InputKind

Kind, kind_of = InputKind, input_kind


def kind_named(name: str) -> InputKind:
    return INPUT_KINDS[name]
