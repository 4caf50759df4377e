"""The proxy methods: the unconstrained control, Hard-CPL and Soft-CPL."""

from typing import ClassVar

from torch import Tensor, nn

from cpl_core.methods.base import Blueprint, Method
from cpl_core.methods.layouts import FreeLayout, LineLayout, SemicircleLayout
from cpl_core.methods.losses import divergence, surprise
from cpl_core.methods.similarities import cosine_similarity, euclidean_similarity
from cpl_core.methods.targets import log_binomial_target, log_poisson_target


class ProxyMethod(Method):
    """Predicts the most similar proxy, and trains on the basic loss, KL(Q(y) ‖ P(f))."""

    layout_class: ClassVar[type[nn.Module]] = FreeLayout

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.layout = self.layout_class(blueprint.n_classes, blueprint.dim)

    def proxies(self) -> Tensor:
        return self.layout()

    def q(self) -> Tensor:
        return self(self.proxies())

    def fast_parameters(self) -> list[nn.Parameter]:
        return list(self.layout.parameters())

    def _log_shares(self, points: Tensor, proxies: Tensor) -> Tensor:
        """(B, K): log P for features, log Q for the proxies themselves."""
        if self.blueprint.similarity == "cosine":
            return cosine_similarity(points, proxies, self.blueprint.options.scale).log_softmax(dim=1)
        return euclidean_similarity(points, proxies).log_softmax(dim=1)

    def _probabilities(self, features: Tensor) -> Tensor:
        return self._log_shares(features, self.proxies()).exp()

    def _basic_loss(self, log_p: Tensor, log_q: Tensor, labels: Tensor) -> Tensor:
        # With a gradient through Q, the cheapest way to match P to it is to merge all proxies.
        target = log_q if self.blueprint.options.q_gradient else log_q.detach()
        return divergence(target.index_select(0, labels), log_p)

    def _loss_terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        proxies = self.proxies()
        log_p, log_q = self._log_shares(features, proxies), self._log_shares(proxies, proxies)
        return {"basic": self._basic_loss(log_p, log_q, labels)}


class Unconstrained(ProxyMethod):
    def _loss_terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"cross_entropy": surprise(self._log_shares(features, self.proxies()), labels)}


class HardLinear(ProxyMethod):
    layout_class = LineLayout


class HardSemicircular(ProxyMethod):
    layout_class = SemicircleLayout


class SoftMethod(ProxyMethod):
    """Free proxies, drawn into order by the unimodal loss, KL(U(y) ‖ Q(y))."""

    log_u: Tensor

    def __init__(self, blueprint: Blueprint, log_u: Tensor) -> None:
        super().__init__(blueprint)
        self.register_buffer("log_u", log_u, persistent=False)

    def u(self) -> Tensor:
        return self.log_u.exp()

    def _loss_terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        options, proxies = self.blueprint.options, self.proxies()
        log_p, log_q = self._log_shares(features, proxies), self._log_shares(proxies, proxies)
        unimodal = options.alpha * divergence(self.log_u, log_q)
        if options.soft_loss == "released":
            return {"cross_entropy": surprise(log_p, labels), "unimodal": unimodal.mean()}
        return {"basic": self._basic_loss(log_p, log_q, labels), "unimodal": unimodal.gather(0, labels)}


class SoftPoisson(SoftMethod):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint, log_poisson_target(blueprint.n_classes, blueprint.options.tau_poisson))


class SoftBinomial(SoftMethod):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint, log_binomial_target(blueprint.n_classes, blueprint.options.tau_binomial))
