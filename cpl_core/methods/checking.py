"""What is wrong with a user's own method, found before it trains."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from cpl_core.common.errors import UserError, listed
from cpl_core.methods.base import Method
from cpl_core.methods.building import create_method, options_for
from cpl_core.methods.probing import sample_batch, why_not_stackable
from cpl_core.methods.spec import AskedMethod, resolve_method
from cpl_core.own_code.loading import blamed_on
from cpl_core.settings import Settings

_TRIAL_STEPS = 200


@dataclass
class MethodReport:
    """Of a method in which no fault was found."""

    name: str
    stacks: bool
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return " ".join([f"No fault was found in {self.name}.", *self.notes])


def _require_shape(what: str, tensor: object, letters: str, shape: tuple[int, ...]) -> Tensor:
    if not isinstance(tensor, Tensor) or tensor.shape != shape:
        found = f"is {tuple(tensor.shape)}" if isinstance(tensor, Tensor) else f"is a {type(tensor).__name__}"
        raise UserError(f"{what} must be a tensor shaped {letters}, here {shape}, but it {found}.")
    if not tensor.isfinite().all():
        raise UserError(f"{what} holds values that are not finite. Look for a division by 0, or a log of 0.")
    return tensor


def _require_shares(what: str, tensor: object, letters: str, shape: tuple[int, ...]) -> None:
    shares = _require_shape(what, tensor, letters, shape)
    if (shares < -1e-6).any() or ((shares.sum(dim=1) - 1).abs() > 1e-3).any():
        raise UserError(f"Each row of {what} must be probabilities that sum to 1. Apply softmax(dim=1).")


@torch.no_grad()
def _check_outputs(method: Method) -> None:
    features, _ = sample_batch(method.eval())
    dim, n_classes, proxies = method.blueprint.dim, method.blueprint.n_classes, method.proxies()
    if method.blueprint.similarity:
        proxies = _require_shape("The proxies that forward() gives", proxies, "(K, D)", (n_classes, dim))
        if proxies.dtype != torch.float32:
            raise UserError(f"The proxies are {proxies.dtype}. Make them float32, with .float().")
    elif proxies is not None:
        raise UserError('It has proxies, so it needs similarity = "euclidean" or "cosine".')
    _require_shares("probabilities()", method(features), "(B, K)", (len(features), n_classes))
    for name, shares in (("q()", method.q()), ("the target", method.u())):
        if shares is not None:
            _require_shares(name, shares, "(K, K)", (n_classes, n_classes))
    predicted = _require_shape("decide()", method.predict(features), "(B,)", (len(features),))
    if predicted.is_floating_point() or predicted.min() < 0 or predicted.max() >= n_classes:
        raise UserError(f"decide() must give whole class indices from 0 to {n_classes - 1}.")
    if not torch.allclose(method(features), method(features), atol=1e-6):
        raise UserError("It gives other probabilities at each call. Draw random numbers only in __init__.")


def _check_loss(method: Method) -> list[str]:
    features, labels = sample_batch(method.train())
    for name, term in method.named_losses(features.requires_grad_(), labels).items():
        is_scalar = isinstance(term, Tensor) and not term.ndim
        _require_shape(f"The loss {name!r}", term, "(B,) or ()", () if is_scalar else (len(labels),))
    loss = method.loss(features, labels)
    if loss.requires_grad:
        loss.backward()
    if features.grad is None:
        raise UserError(
            "No gradient passes from the loss to the features. Look for detach(), argmax or item()."
        )
    learned = {
        name: parameter.grad for name, parameter in method.named_parameters() if parameter.requires_grad
    }
    if not all(
        gradient is None or gradient.isfinite().all() for gradient in (features.grad, *learned.values())
    ):
        raise UserError("The gradient is not finite. Look for the root or the norm of 0.")
    idle = [name.removeprefix("layout.") for name, gradient in learned.items() if gradient is None]
    if idle and len(idle) == len(learned):
        raise UserError(
            f"No gradient reaches {listed(idle)}, so nothing would be learned. "
            "torch.tensor(), item() and detach() cut it off; torch.stack() does not."
        )
    return [f"No gradient reaches {listed(idle)}."] if idle else []


@torch.no_grad()
def _check_storing(method: Method, other: Method) -> None:
    features, _ = sample_batch(method)
    other.load_state_dict(method.state_dict())
    if not torch.allclose(method.eval()(features), other.eval()(features), atol=1e-5):
        raise UserError(
            "It holds random values outside its state_dict, so a stored run would predict wrongly. "
            "Keep them in an nn.Parameter, an nn.ParameterList or a tensor."
        )


def _check_learning(method: Method) -> None:
    """Each sample's features are free to go anywhere, which any sound method can fit."""
    features, labels = sample_batch(method.train())
    features = (features / 10).requires_grad_()
    optimizer = torch.optim.Adam([features, *method.parameters()], lr=0.05)
    for _ in range(_TRIAL_STEPS):
        optimizer.zero_grad()
        method.loss(features, labels).backward()
        optimizer.step()
    proxies = method.eval().proxies()
    if proxies is not None and (gaps := torch.cdist(proxies, proxies).fill_diagonal_(1)).min() < 1e-6:
        first, second = divmod(int(gaps.argmin()), len(gaps))
        raise UserError(f"The proxies of classes {first} and {second} coincide, so one is never predicted.")
    error, by_guess = (
        (guess - labels).abs().float().mean() for guess in (method.predict(features), labels.median())
    )
    if not error < by_guess:
        raise UserError(
            f"It does not learn an easy problem: after {_TRIAL_STEPS} steps its MAE is {error:.2f}, and always "
            f"guessing the middle class gives {by_guess:.2f}. Check the sign of the loss, and that the proxies differ."
        )


def check_method(
    method: Any, *, dim: int = 16, n_classes: int = 5, learns: bool = True, **options: Any
) -> MethodReport:
    """Raises `UserError` with the first fault of a class, of FILE.py:Class or of a name.

    `options` are the method's. With `learns`, it must also fit an easy problem.
    """
    name = getattr(method, "__name__", method)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), blamed_on("It"):
            torch.default_generator.manual_seed(0)
            built, other = (create_method(method, dim, n_classes, **options) for _ in range(2))
            _check_outputs(built)
            _check_storing(built, other)
            notes = _check_loss(built)
            if learns:
                _check_learning(other)
    except UserError as error:
        raise UserError(f"{name}, at D = {dim} and K = {n_classes}: {error}") from error
    if not built.stackable:
        reason = why_not_stackable(built) or "stackable is False"
        notes.append(f"The loss of {name} is computed for one run at a time, which is slower: {reason}.")
    return MethodReport(str(name), built.stackable, notes)


def check_methods(methods: Iterable[AskedMethod], settings: Settings, n_classes: int) -> list[str]:
    """Refuses any that cannot train at this size, and returns notes on the user's own."""
    notes = []
    for method in map(resolve_method, methods):
        options = options_for(method, settings)
        if method.own:
            notes += check_method(
                method, dim=settings.dim, n_classes=n_classes, learns=False, **options
            ).notes
        else:
            with torch.random.fork_rng(devices=[]):
                create_method(method, settings.dim, n_classes, **options)
    return notes
