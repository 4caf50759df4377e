"""The proxy methods: the unconstrained control, Hard-CPL and Soft-CPL."""

from typing import Any, ClassVar

from torch import Tensor, nn

from cpl_core.common.errors import UserError
from cpl_core.methods.base import Blueprint, Method
from cpl_core.methods.catalog import Similarity
from cpl_core.methods.layouts import FreeLayout, Layout, LineLayout, SemicircleLayout
from cpl_core.methods.losses import divergence, surprise
from cpl_core.methods.options import Option, build, declared_options
from cpl_core.methods.similarities import cosine_similarity, euclidean_similarity
from cpl_core.methods.targets import log_binomial_target, log_poisson_target


class ProxyMethod(Method):
    """Predicts the most similar proxy, and trains on the basic loss, KL(Q(y) ‖ P(f))."""

    layout_class: type[nn.Module] = FreeLayout
    similarity: ClassVar[Similarity | None] = "euclidean"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.layout = build(self.layout_class, dict(blueprint.own), blueprint.dim, blueprint.n_classes)

    def __init_subclass__(cls) -> None:
        if "layout_class" in vars(cls) and "similarity" not in vars(cls):
            cls.similarity = getattr(cls.layout_class, "similarity", cls.similarity)

    @classmethod
    def nearest_proxy_wins(cls) -> bool:
        hooks = ("probabilities", "decide", "log_shares")
        return all(getattr(cls, hook) is getattr(ProxyMethod, hook) for hook in hooks)

    def proxies(self) -> Tensor:
        return self.layout()

    def q(self) -> Tensor:
        return self(self.proxies())

    def fast_parameters(self) -> list[nn.Parameter]:
        return list(self.layout.parameters())

    def log_shares(self, points: Tensor, proxies: Tensor) -> Tensor:
        """(B, K): log P for features, log Q for the proxies themselves."""
        if self.blueprint.similarity == "cosine":
            return cosine_similarity(points, proxies, self.blueprint.options.scale).log_softmax(dim=1)
        return euclidean_similarity(points, proxies).log_softmax(dim=1)

    def probabilities(self, features: Tensor) -> Tensor:
        return self.log_shares(features, self.proxies()).exp()

    def basic_loss(self, log_p: Tensor, log_q: Tensor, labels: Tensor) -> Tensor:
        # With a gradient through Q, the cheapest way to match P to it is to merge all proxies.
        target = log_q if self.blueprint.options.q_gradient else log_q.detach()
        return divergence(target.index_select(0, labels), log_p)

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        proxies = self.proxies()
        log_p, log_q = self.log_shares(features, proxies), self.log_shares(proxies, proxies)
        return {"basic": self.basic_loss(log_p, log_q, labels)}


class LayoutMethod(ProxyMethod):
    """A layout by itself, which trains as Hard-CPL does."""

    def __init__(self, blueprint: Blueprint, layout_class: type[nn.Module]) -> None:
        self.layout_class = layout_class
        super().__init__(blueprint)


# The public bases above read these through `blueprint.options`, which leaves the names free for a user's attributes.
class _Cosine:
    similarity: ClassVar[Similarity | None] = "cosine"
    scale = Option(6.0, tries=(4.0, 6.0, 10.0, 16.0))


class _BasicLoss:
    q_gradient = Option(False)


class _UnimodalLoss(_BasicLoss):
    alpha = Option(6.0, tries=(2.0, 6.0, 12.0))
    soft_loss = Option("paper")


class Unconstrained(ProxyMethod):
    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"cross_entropy": surprise(self.log_shares(features, self.proxies()), labels)}


class UnconstrainedCosine(_Cosine, Unconstrained):
    pass


class HardLinear(_BasicLoss, ProxyMethod):
    layout_class = LineLayout


class HardSemicircular(_Cosine, _BasicLoss, ProxyMethod):
    layout_class = SemicircleLayout


class SoftMethod(ProxyMethod):
    """Free proxies, drawn into order by the unimodal loss, KL(U(y) ‖ Q(y))."""

    log_u: Tensor

    def __init__(self, blueprint: Blueprint, log_u: Tensor | None = None) -> None:
        super().__init__(blueprint)
        if log_u is None:
            # A chance of exactly 0 would make the loss 0 · ∞.
            log_u = self.log_target().float().log_softmax(dim=1).clamp_min(-1e30)
        self.register_buffer("log_u", log_u, persistent=False)

    def log_target(self) -> Tensor:
        """(K, K) scores. The softmax of row y is U(y)."""
        raise UserError(f"{type(self).__name__} needs log_target(self), which gives (K, K) scores.")

    def u(self) -> Tensor:
        return self.log_u.exp()

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        options, proxies = self.blueprint.options, self.proxies()
        log_p, log_q = self.log_shares(features, proxies), self.log_shares(proxies, proxies)
        unimodal = options.alpha * divergence(self.log_u, log_q)
        if options.soft_loss == "released":
            return {"cross_entropy": surprise(log_p, labels), "unimodal": unimodal.mean()}
        return {"basic": self.basic_loss(log_p, log_q, labels), "unimodal": unimodal.gather(0, labels)}


class SoftPoisson(_UnimodalLoss, SoftMethod):
    tau_poisson = Option(0.11, tries=(0.05, 0.11, 0.25))

    def log_target(self) -> Tensor:
        return log_poisson_target(self.blueprint.n_classes, self.tau_poisson)


class SoftPoissonCosine(_Cosine, SoftPoisson):
    pass


class SoftBinomial(_UnimodalLoss, SoftMethod):
    tau_binomial = Option(0.13, tries=(0.06, 0.13, 0.3))

    def log_target(self) -> Tensor:
        return log_binomial_target(self.blueprint.n_classes, self.tau_binomial)


class SoftBinomialCosine(_Cosine, SoftBinomial):
    pass


def inherited_options(owner: Any) -> dict[str, Option]:
    """The built-in options that a user's class reads through its base."""
    bases = {
        _Cosine: owner.similarity == "cosine",
        _BasicLoss: issubclass(owner, Layout | ProxyMethod),
        _UnimodalLoss: issubclass(owner, SoftMethod),
    }
    return {
        name: option
        for base, reads in bases.items()
        if reads
        for name, option in declared_options(base).items()
    }
