"""The baselines against peer libraries where one exists, and else against plain loops."""

import math
from itertools import permutations

import pytest
import torch
from coral_pytorch.dataset import corn_label_from_logits, levels_from_labelbatch, proba_to_label
from coral_pytorch.losses import coral_loss, corn_loss
from torch.distributions import Normal, kl_divergence

from cpl_core import create_method
from cpl_core.methods.baselines import gp_dnnor, poes
from tests.support.plain_equations import softmax

FEATURES = torch.randn(12, 4, generator=torch.Generator().manual_seed(0))
LABELS = torch.tensor([0, 1, 2, 3, 4, 4, 2, 1, 0, 3, 2, 2])


def made(name):
    torch.manual_seed(0)
    return create_method(name, 4, 5)


@pytest.mark.parametrize("name", ["coral", "ranking"])
def test_binary_tasks_match_coral_pytorch(name):
    method = made(name)
    logits = method.logits(3 * FEATURES)
    torch.testing.assert_close(
        method.loss(3 * FEATURES, LABELS), coral_loss(logits, levels_from_labelbatch(LABELS, 5))
    )
    assert method.predict(3 * FEATURES).tolist() == proba_to_label(logits.sigmoid()).tolist()


def test_corn_matches_coral_pytorch():
    method = made("corn")
    logits = method.logits(5 * FEATURES)
    torch.testing.assert_close(method.loss(5 * FEATURES, LABELS), corn_loss(logits, LABELS, 5))
    assert method.predict(5 * FEATURES).tolist() == corn_label_from_logits(logits).tolist()


@pytest.mark.parametrize("name", ["classification", "sord", "cnnpor"])
def test_cross_entropies(name):
    method, expected = made(name), 0.0
    for logits, y in zip(method.logits(FEATURES).tolist(), LABELS.tolist(), strict=True):
        wanted = softmax([-abs(k - y) for k in range(5)]) if name == "sord" else [k == y for k in range(5)]
        expected -= sum(share * math.log(p) for share, p in zip(wanted, softmax(logits), strict=True)) / 12
    if name == "cnnpor":
        scored = list(zip(method.score(FEATURES)[:, 0].tolist(), LABELS.tolist(), strict=True))
        hinges = [max(0, 1 - (high - low)) for low, y in scored for high, z in scored if z == y + 1]
        expected += sum(hinges) / len(hinges)
    assert method.loss(FEATURES, LABELS).item() == pytest.approx(expected, rel=1e-5)


def test_regression_rounds_and_clips():
    method = made("regression")
    outputs = method.output(9 * FEATURES)[:, 0].tolist()
    assert method.predict(9 * FEATURES).tolist() == [min(4, max(0, round(output))) for output in outputs]
    squared = [(output - y) ** 2 for output, y in zip(outputs, LABELS.tolist(), strict=True)]
    assert method.loss(9 * FEATURES, LABELS).item() == pytest.approx(sum(squared) / 12, rel=1e-5)


@pytest.mark.slow
def test_the_gaussian_process_matches_gpytorch():
    import gpytorch

    own = made("gp-dnnor").double().process
    own.root.data = (torch.eye(32) + 0.1 * torch.randn(32, 32)).double()

    class Peer(gpytorch.models.ApproximateGP):
        def __init__(self):
            posterior = gpytorch.variational.CholeskyVariationalDistribution(32)
            super().__init__(
                gpytorch.variational.VariationalStrategy(
                    self, own.inducing.data, posterior, jitter_val=gp_dnnor.JITTER
                )
            )
            posterior.variational_mean.data, posterior.chol_variational_covar.data = (
                own.mean.data,
                own.root.data,
            )
            self.variational_strategy.variational_params_initialized.fill_(1)
            self.kernel = gpytorch.kernels.RBFKernel()
            self.kernel.lengthscale = own.log_length.exp().item()

        def forward(self, points):
            return gpytorch.distributions.MultivariateNormal(points[:, 0] * 0, self.kernel(points))

    peer, amplitude = Peer().double(), own.log_amplitude.exp()
    latent = peer(FEATURES.double())
    expected = (
        amplitude * latent.mean,
        amplitude**2 * latent.variance,
        peer.variational_strategy.kl_divergence(),
    )
    torch.testing.assert_close((*own(FEATURES.double()), own.kl_to_prior()), expected, rtol=1e-4, atol=1e-5)


def test_the_probit_likelihood_matches_a_fine_sum():
    method = made("gp-dnnor").double()
    mean, variance = method.process(FEATURES.double())
    grid = torch.linspace(-3.5, 3.5, 2001).double()
    weights, scores = (-grid.square() / 2).softmax(dim=0), mean[:, None] + variance.sqrt()[:, None] * grid
    edges = torch.tensor([-math.inf, *method.thresholds().tolist(), math.inf]).double()
    masses = torch.special.ndtr(edges[LABELS + 1, None] - scores) - torch.special.ndtr(
        edges[LABELS, None] - scores
    )
    assert method.loss_terms(FEATURES, LABELS)["likelihood"].item() == pytest.approx(
        -(masses.log() @ weights).mean().item(), rel=0.01
    )
    torch.testing.assert_close(
        method(FEATURES)[torch.arange(12), LABELS], masses @ weights, atol=2e-3, rtol=0
    )


def test_poes_measures_with_the_symmetric_kl_and_wants_nearer_labels_nearer():
    log_variance, others = FEATURES.flip(0) / 2, torch.arange(12).roll(3)
    one, other = (
        Normal(FEATURES[rows], (log_variance[rows] / 2).exp()) for rows in (torch.arange(12), others)
    )
    expected = (kl_divergence(one, other) + kl_divergence(other, one)).sum(dim=1)
    torch.testing.assert_close(poes.symmetric_kl(FEATURES, log_variance, others), expected)
    ordered, unit = 10.0 * LABELS[:, None], torch.zeros(12, 1)
    assert poes.triplet_loss(ordered, unit, LABELS) == 0
    assert poes.triplet_loss(unit, unit, LABELS) == poes.MARGIN


def test_poes_averages_over_the_violating_triplets_and_predicts_the_expected_class():
    # Of the three anchors only the middle one, whose neighbours lie equally far, violates the margin.
    assert (
        poes.triplet_loss(torch.tensor([[0.0], [20], [40]]), torch.zeros(3, 1), torch.tensor([0, 1, 3]))
        == poes.MARGIN
    )
    method = create_method("poes", 2, 5)
    with torch.no_grad():
        method.logits.weight.zero_()
        method.logits.bias.copy_(torch.tensor([0.4, 0.1, 0.1, 0.1, 0.3]).log())
    assert method.predict(torch.zeros(1, 2)) == 2


def test_the_log_of_the_normal_distribution_matches_torchs_far_into_both_tails():
    x = torch.cat([torch.linspace(-40, 12, 1041), torch.tensor([1e3])]).requires_grad_()
    own, peer = gp_dnnor.log_normal_cdf(x), torch.special.log_ndtr(x.double())
    torch.testing.assert_close(own, peer.float(), rtol=1e-5, atol=1e-6)
    slopes = [torch.autograd.grad(values.sum(), x)[0] for values in (own, peer)]
    torch.testing.assert_close(*slopes, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("count", [3, 5, 8])
@pytest.mark.parametrize("name", ["emd", "weighted-kappa", "slace", "beta-labels", "sord"])
def test_losses_and_their_gradients_match_dlordinal(name, count):
    from dlordinal import losses

    options = {"slace": {"slace_sharpness": 2.0}, "beta-labels": {"beta_share": 0.8}}.get(name, {})
    torch.manual_seed(count)
    method, labels = create_method(name, 4, count, **options), LABELS % count
    peer = {
        "emd": lambda: losses.EMDLoss(count),
        "weighted-kappa": lambda: losses.WKLoss(count, use_logits=True),
        "slace": lambda: losses.SLACELoss(2.0, count),
        "sord": lambda: losses.SORDLoss(1.0, count, train_targets=labels, prox=False),
        "beta-labels": lambda: losses.CustomTargetsLoss(
            torch.nn.CrossEntropyLoss(), method.soft_labels, eta=0.8
        ),
    }[name]()
    ours, theirs = method.loss(3 * FEATURES, labels), peer(method.logits(3 * FEATURES), labels).float()
    gradients = (torch.autograd.grad(loss, method.logits.weight) for loss in (ours, theirs))
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("count", range(3, 14))
def test_beta_labels_are_near_the_authors_whole_numbers(count):
    from dlordinal.soft_labelling import get_beta_soft_labels

    assert (
        abs(create_method("beta-labels", 2, count).soft_labels.numpy() - get_beta_soft_labels(count)).max()
        < 0.04
    )


def test_the_cumulative_link_and_copoc_match_dlordinals_layers():
    from dlordinal.output_layers import CLM, COPOC

    link, peer = made("cumulative-link"), CLM(5, "logit")
    link.raw_gaps.data = torch.tensor([-1.0, 0.3, 2.0])
    peer.thresholds_b_.data, peer.thresholds_a_.data = link.thresholds()[:1], link.thresholds().diff().sqrt()
    torch.testing.assert_close(link(4 * FEATURES), peer(link.score(4 * FEATURES)))
    copoc = made("copoc")
    outputs = torch.nn.functional.linear(FEATURES, copoc.logits.weight, copoc.logits.bias)
    torch.testing.assert_close(copoc(FEATURES), COPOC()(outputs).softmax(dim=1))


def test_rank_n_contrast_matches_its_equation_and_its_readout_leaves_the_features_alone():
    closeness, labels, expected = (-torch.cdist(FEATURES, FEATURES) / 2).exp().tolist(), LABELS.tolist(), 0.0
    for anchor, other in permutations(range(12), 2):
        gap = abs(labels[anchor] - labels[other])
        rivals = [k for k in range(12) if k != anchor and abs(labels[anchor] - labels[k]) >= gap]
        expected -= math.log(closeness[anchor][other] / sum(closeness[anchor][k] for k in rivals)) / (12 * 11)
    features = FEATURES.clone().requires_grad_()
    terms = made("rank-n-contrast").loss_terms(features, LABELS)
    assert terms["contrast"].item() == pytest.approx(expected, rel=1e-5)
    assert torch.autograd.grad(terms["readout"], features, allow_unused=True) == (None,)
