"""A user's own function, which builds a network."""

import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cpl_core.backbones.base import Backbone
from cpl_core.common.errors import UserError
from cpl_core.own_code.loading import CodeReference, blamed_on, code_name, is_reference, placed_reference
from cpl_core.own_code.reference import Reference
from cpl_core.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor, nn


class CustomBackbone(Backbone):
    takes, takes_channels_last = ("vectors", "images", "tensors"), False

    def __init__(self, name: str, code: CodeReference | None) -> None:
        """A stored run has only the name, until the user hands the function over again."""
        self.name, self.code = name, code

    def body(self, settings: Settings, example: "Tensor", fetch_weights: bool) -> tuple["nn.Module", int]:
        import torch
        from torch import Tensor, nn

        from cpl_core.backbones.network import Contiguous

        if self.code is None:
            raise UserError(f"There is no backbone {self.name!r}. Write your own as FILE.py:function.")
        make = self.code.load()
        with blamed_on(self.name):
            body = make(example.shape[1])
        if not isinstance(body, nn.Module):
            raise UserError(f"{self.name} must return an nn.Module, and not a {type(body).__name__}.")
        # A copy, since the function may hand out one module, which runs must not share.
        body = copy.deepcopy(body).cpu().float()
        with blamed_on(f"{self.name}, on a batch shaped {tuple(example.shape)},"), torch.no_grad():
            hidden = body.eval()(example)
        if not isinstance(hidden, Tensor) or hidden.ndim != 2 or len(hidden) != len(example):
            found = tuple(hidden.shape) if isinstance(hidden, Tensor) else f"a {type(hidden).__name__}"
            raise UserError(
                f"{self.name} must give (B, any width), but for {tuple(example.shape)} it gives {found}. "
                "Add nn.Flatten()."
            )
        for parameter in body.parameters():
            parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)
        return nn.Sequential(Contiguous(), body).train(), hidden.shape[1]

    def reads(self, settings: Settings) -> tuple[str, ...]:
        return ()

    def checked(self, settings: Settings) -> Settings:
        if settings.freeze:
            raise UserError("To keep layers of your own network fixed, call requires_grad_(False) on them.")
        return super().checked(settings)


def is_custom(backbone: object) -> bool:
    """Whether it is a user's function, or as a run stores one: its name and two brackets."""
    return is_reference(backbone) or str(backbone).endswith("()")


def custom_reference(asked: Any) -> Any:
    """A function, or FILE.py:function, under the name that a run stores. Anything else stays, and nothing is loaded."""
    if hasattr(asked, "state_dict") and not isinstance(asked, type):
        raise UserError(
            "Each run builds its own network, so pass a function: backbone=lambda n_inputs: MyNet(n_inputs)"
        )
    if callable(asked):
        return CodeReference(f"{code_name(asked)}()", asked)
    if is_reference(asked):
        return CodeReference(f"{asked.rpartition(':')[2]}()", placed_reference(asked, Path.cwd()))
    return CodeReference(asked.name, asked.value) if type(asked) is Reference else asked
