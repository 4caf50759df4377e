import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from cpl_core import METHODS, UserError, create_method
from cpl_core.analysis.metrics import count_peaks
from cpl_core.methods.catalog import PROXY_METHODS
from tests.support import plain_equations


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("soft_loss", ["paper", "released"])
@pytest.mark.parametrize("name", PROXY_METHODS)
def test_loss_and_gradients_match_the_plain_equations(name, soft_loss, count):
    torch.manual_seed(1)
    method = create_method(name, 3, count, soft_loss=soft_loss).double()
    features, labels = torch.randn(6, 3).double().requires_grad_(), torch.tensor([0, 1, 1, 4, 2, 4]) % count
    (parameter,) = method.parameters()
    loss = method.loss(features, labels)
    loss.backward()

    def plain(values):
        rows = values.reshape(-1, 3).tolist()
        return plain_equations.proxy_loss(
            name, rows[:6], labels.tolist(), rows[6:], parameter.tolist(), count, soft_loss == "released"
        )

    start = torch.cat([features, parameter]).detach().numpy().ravel()
    assert loss.item() == pytest.approx(plain(start), rel=1e-5)
    gradient = torch.cat([features.grad, parameter.grad]).numpy().ravel()
    np.testing.assert_allclose(gradient, approx_fprime(start, plain, 1e-7), atol=2e-4, rtol=1e-4)


def test_reference_values():
    line = create_method("hard-linear", 2, 5)
    line.layout.direction.data = torch.ones(1, 2)
    expected = [
        (create_method("soft-poisson-cosine", 2, 5).u(), [0, 0.0993, 0.7548, 0.1439, 0.0020]),
        (create_method("soft-binomial-cosine", 2, 5).u(), [0, 0.0406, 0.9188, 0.0406, 0]),
        (create_method("hard-semicircular", 9, 5).q(), [0.0018, 0.1278, 0.7408, 0.1278, 0.0018]),
        (line.q(), [0.0588, 0.1765, 0.5294, 0.1765, 0.0588]),
    ]
    for table, row in expected:
        assert table[2].tolist() == pytest.approx(row, abs=6e-5)


@pytest.mark.parametrize("name", ["hard-linear", "centred-linear", "spaced-linear", "copoc"])
@given(st.integers(0, 10**6), st.integers(2, 100), st.integers(1, 16), st.floats(0.01, 30))
def test_on_a_line_and_in_copoc_every_p_has_one_peak(name, seed, count, dim, spread):
    torch.manual_seed(seed)
    method = create_method(name, dim, count)
    if name == "spaced-linear":
        method.layout.log_gaps.data.normal_(0, 10)
    assert (count_peaks(method(spread * torch.randn(64, dim)).detach().numpy()) == 1).all()


@pytest.mark.parametrize("name", ["centred-linear", "spaced-linear"])
def test_our_lines_are_centred_and_start_evenly_spaced(name):
    method = create_method(name, 3, 4)
    expected = torch.tensor([[-1.5], [-0.5], [0.5], [1.5]]) * method.layout.direction
    torch.testing.assert_close(method.proxies(), expected)


def test_a_sample_in_the_semicircles_empty_half_peaks_at_both_ends():
    method = create_method("hard-semicircular", 4, 5)
    p = method(-method.proxies()[2:3]).detach().numpy()[0]
    assert count_peaks(p) == 2 and p[0] == pytest.approx(p[4], rel=1e-4) and p[0] > p[1]


def test_the_semicircles_q_does_not_depend_on_its_plane():
    torch.testing.assert_close(*(create_method("hard-semicircular", 6, 7).q() for _ in range(2)))


def test_the_basic_loss_is_zero_when_all_proxies_coincide():
    method = create_method("hard-linear", 3, 4)
    method.layout.direction.data.zero_()
    assert method.loss(torch.randn(8, 3), torch.arange(8) % 4).item() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("count", [2, 100])
@pytest.mark.parametrize("name", METHODS)
def test_every_method_gives_probabilities_and_finite_float32_gradients_under_autocast(name, count):
    torch.manual_seed(0)
    method, features = create_method(name, 8, count), (3 * torch.randn(40, 8)).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        loss, (p, predicted) = (
            method.loss(features.bfloat16(), torch.arange(40) * 7 % count),
            method.decode(features),
        )
    loss.backward()
    assert loss.dtype == p.dtype == torch.float32 and p.shape == (40, count) and p.min() >= 0
    torch.testing.assert_close(p.sum(dim=1), torch.ones(40))
    assert 0 <= predicted.min() <= predicted.max() < count
    assert all(tensor.grad.isfinite().all() for tensor in (features, *method.parameters()))


def test_impossible_methods_are_refused():
    with pytest.raises(UserError, match="Did you mean 'hard-linear'"):
        create_method("hard-liner", 2, 3)
    with pytest.raises(UserError, match="needs a plane"):
        create_method("hard-semicircular", 1, 3)
