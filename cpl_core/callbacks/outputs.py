"""Whether a model's outputs are a score for each class. Their number cannot tell: thresholds may be as many."""

import numpy as np
from scipy.special import softmax
from torch import nn

from cpl_core.callbacks.forward import Shape
from cpl_core.common.limits import MAX_CLASSES

# Both leave room for half precision.
_SUM_TOLERANCE = 0.02
_GRADIENT_TOLERANCE = 0.03


class SoftmaxLayers:
    """Tells which linear layers are trained through a softmax, from the gradients that the training leaves.

    A softmax ignores what is added to all its inputs, so the gradients of such a layer's rows sum to zero.
    Layers go by their shape, since validation may run a copy with averaged weights.
    """

    def __init__(self, model: nn.Module) -> None:
        self._undecided = [
            layer
            for layer in model.modules()
            if isinstance(layer, nn.Linear) and 2 <= layer.out_features <= MAX_CLASSES
        ]
        self._verdicts: dict[Shape, bool] = {}

    def note_gradients(self) -> None:
        for layer in list(self._undecided):
            shape = (layer.out_features, layer.in_features)
            gradient = next((own.grad for own in layer.parameters() if own.shape == shape), None)
            # The first steps in float16 overflow.
            if gradient is not None and 0 < (size := gradient.float().abs().sum().item()) < np.inf:
                sums_to_zero = gradient.float().sum(dim=0).abs().sum().item() < _GRADIENT_TOLERANCE * size
                self._verdicts[shape] = self._verdicts.get(shape, True) and sums_to_zero
                self._undecided.remove(layer)

    def end_in_logits(self, ran: list[Shape], width: int) -> bool:
        """Whether the last of the layers that ran gives this many."""
        return bool(ran) and ran[-1][0] == width and self._verdicts.get(ran[-1], False)

    def have_other_head(self, ran: list[Shape], grade_count: int) -> bool:
        """Whether an earlier one could be the head for these grades, as in a model of several tasks."""
        return any(shape[0] == grade_count and self._verdicts.get(shape) for shape in ran[:-1])


def probabilities(outputs: np.ndarray | None, are_logits: bool) -> np.ndarray | None:
    """(n, K), if the outputs are probabilities, their logarithms, or known to be logits."""
    if outputs is None or outputs.ndim != 2 or not 2 <= outputs.shape[1] <= MAX_CLASSES:
        return None
    for shares in (outputs, np.exp(outputs.clip(max=1))):
        if shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1, atol=_SUM_TOLERANCE):
            return shares / shares.sum(axis=1, keepdims=True)
    return softmax(outputs, axis=1) if are_logits else None
