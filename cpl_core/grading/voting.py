"""The models that a comparison kept, as one."""

from collections.abc import Callable
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from cpl_core.common.errors import UserError
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.grading.classic import Arrays, classic_p, unpacked
from cpl_core.methods.catalog import RIVALS
from cpl_core.runs.schema import Member, RunInfo
from cpl_core.training.inputs.feeds import Feed, VectorFeed
from cpl_core.training.model import Classifier

_SHOWN_INPUTS = 31


class Classic(Classifier):
    """It has no features, so its expected grade stands in for them, and a little of its first inputs."""

    def __init__(self, arrays: Arrays, n_classes: int, by_median: bool) -> None:
        super().__init__()
        self._arrays, self._n_classes, self._by_median = unpacked(arrays), n_classes, by_median

    def grade(self, inputs: Tensor, precision: torch.dtype | None = None) -> tuple[Tensor, Tensor, Tensor]:
        vectors = inputs.cpu().numpy()
        p = torch.from_numpy(classic_p(self._arrays, vectors, self._n_classes)).float()
        shown = torch.from_numpy((vectors - self._arrays["mean"]) / self._arrays["scale"])[:, :_SHOWN_INPUTS]
        stretched = 3 * p @ torch.arange(p.shape[1]).float()
        features = torch.column_stack([stretched, shown / shown.shape[1] ** 0.5])
        predicted = _median(p) if self._by_median else p.argmax(dim=1)
        return p.to(inputs.device), predicted.to(inputs.device), features.to(inputs.device)

    def prepare_for_export(self) -> None:
        raise UserError(
            "This winner holds trees or a logistic regression, and only networks are written as ONNX. Use cpl predict."
        )


def _median(p: Tensor) -> Tensor:
    return (p.cumsum(dim=1)[:, :-1] < 0.5).sum(dim=1)


def _without_pieces(codes: list[ColumnCode]) -> Tensor:
    """The places of the inputs that the columns would give with no pieces."""
    is_kept = [
        code.categories is not None or place <= code.flags_missing
        for code in codes
        for place in range(code.width)
    ]
    return torch.from_numpy(np.flatnonzero(is_kept))


class Vote(Classifier):
    """P is its members' mean. Its features are those of its first network, or else of its first member."""

    def __init__(self, members: list[Classifier], inputs: list[Tensor | None], by_median: bool) -> None:
        """`inputs` are the places of those that each member takes, if it does not take all."""
        super().__init__()
        self.members, self._inputs, self._by_median = nn.ModuleList(members), inputs, by_median
        self._shown = next((place for place, own in enumerate(members) if not isinstance(own, Classic)), 0)

    @classmethod
    def load(
        cls,
        info: RunInfo,
        feed: Feed,
        weights: Arrays,
        load_network: Callable[[Member, Feed, dict[str, np.ndarray]], Classifier],
    ) -> Self:
        assert info.vote is not None
        members, inputs = list[Classifier](), list[Tensor | None]()
        for place, member in enumerate(info.vote.members):
            prefix = f"{place}/"
            own = {
                key.removeprefix(prefix): array for key, array in weights.items() if key.startswith(prefix)
            }
            lacks_pieces = info.columns and info.settings["pieces"] > 1 >= member.settings["pieces"]
            inputs.append(places := _without_pieces(info.codes) if lacks_pieces else None)
            if member.method in RIVALS:
                members.append(Classic(own, len(info.classes), member.settings["decision"] == "median"))
            else:
                own_feed = feed if places is None else VectorFeed(np.zeros((1, len(places))), feed.device)
                members.append(load_network(member, own_feed, own))
        return cls(members, inputs, info.vote.by_median).eval()

    def member(self, place: int) -> "Vote":
        return Vote([self.members[place]], [self._inputs[place]], self._by_median)  # type: ignore[list-item]

    def grade(self, inputs: Tensor, precision: torch.dtype | None = None) -> tuple[Tensor, Tensor, Tensor]:
        graded = []
        for member, places in zip(self.members, self._inputs, strict=True):
            taken = inputs if places is None else inputs.index_select(1, places.to(inputs.device))
            graded.append(member.grade(taken, precision))  # type: ignore[operator]
        shares, answers, features = zip(*graded, strict=True)
        p, middle = torch.stack(shares).mean(dim=0), (len(answers) - 1) // 2
        predicted = _median(p) if self._by_median else torch.stack(answers).sort(dim=0).values[middle]
        return p, predicted, features[self._shown]

    def prepare_for_export(self) -> None:
        for member in self.members:
            member.prepare_for_export()  # type: ignore[operator]
