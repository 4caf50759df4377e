"""The playground's JavaScript against PyTorch, and its set-up's round trip through an address."""

import pytest
import torch
from torch.nn.utils import vector_to_parameters

from cpl_core import Settings, create_method
from cpl_core.backbones.mlp import Mlp
from cpl_core.methods.catalog import CPL_METHODS

RATE, WIDTH = 0.003, 8
OFFERED = [
    "upl-euclidean",
    "upl-cosine",
    *CPL_METHODS,
    "centred-linear",
    "spaced-linear",
    "classification",
    "sord",
    "regression",
    "coral",
]
# The weights before, and then each step's batch, losses and gradients, and the weights after it.
STEPS = """async ([text, count]) => {
  const [{ Session }, { readSetup }] = [await import("./session.js"), await import("./setup.js")];
  const { learners: [learner], data, setup } = new Session(readSetup(text), null, 1);
  const all = (part) => learner.weights.flatMap((weights) => [...weights[part]]);
  const start = all("values");
  const steps = Array.from({ length: count }, (_, step) => {
    const batch = data.training.filter((_, place) => place % 13 === step);
    const { variance } = learner.head;
    const [losses, gradient] = [learner.backward(batch), all("gradient")];
    for (const weights of learner.weights) weights.gradient.fill(0);
    learner.head.variance = variance;
    learner.step(batch, setup.rate);
    const p = batch.map(({ x, y }) => learner.head.probabilities(learner.network.forward(x, y)));
    return { batch, losses, gradient, weights: all("values"), p, predicted: learner.predictions(batch) };
  });
  return { start, steps };
}"""


def flat(tensors):
    return torch.cat([tensor.flatten() for tensor in tensors]).tolist()


def test_every_method_on_offer_is_checked_here(source):
    names = source.evaluate("async () => Object.keys((await import('./training/methods.js')).METHODS)")
    assert sorted(names) == sorted(OFFERED)


@pytest.mark.parametrize("changed", [False, True], ids=["the paper's constants", "others"])
@pytest.mark.parametrize("name", OFFERED)
def test_losses_gradients_and_first_steps_are_pytorchs(name, changed, source):
    count, text, options = 3, "", {}
    if changed:
        count, text = 12, "a.scale=3&a.alpha=2&a.tau=0.3&a.sharpness=2&a.throughQ=true&seed=4"
        options = {
            "scale": 3,
            "alpha": 2,
            "tau_poisson": 0.3,
            "tau_binomial": 0.3,
            "sord_sharpness": 2,
            "q_gradient": True,
        }
    found = source.evaluate(STEPS, [f"a={name}&K={count}&width={WIDTH}&rate={RATE}&{text}", 5])
    network = Mlp().network(Settings(width=WIDTH, dim=2, dropout=0), torch.zeros(2, 2)).double()
    method = create_method(name, 2, count, **options).double()
    # A module lists its own weights before its layers', and the playground lists layers first.
    head = sorted(method.named_parameters(), key=lambda named: named[0].endswith("biases"))
    weights, fast = [*network.parameters(), *(own for _, own in head)], set(method.fast_parameters())
    assert len(found["start"]) == len(flat(weights))
    vector_to_parameters(torch.tensor(found["start"], dtype=torch.float64), weights)
    factor = Settings().proxy_lr_factor
    adam = torch.optim.Adam(
        [{"params": [own], "lr": RATE * (factor if own in fast else 1)} for own in weights]
    )
    for step in found["steps"]:
        inputs = torch.tensor([[sample["x"], sample["y"]] for sample in step["batch"]], dtype=torch.float64)
        labels = torch.tensor([sample["label"] for sample in step["batch"]])
        terms = method.loss_terms(network(inputs), labels)
        assert step["losses"] == pytest.approx({key: term.item() for key, term in terms.items()}, rel=1e-5)
        adam.zero_grad()
        sum(terms.values()).backward()
        assert step["gradient"] == pytest.approx(flat(own.grad for own in weights), rel=1e-4, abs=1e-6)
        adam.step()
        assert step["weights"] == pytest.approx(flat(weights), abs=2e-4)
        p, predicted = method.decode(network(inputs))
        assert flat([torch.tensor(step["p"])]) == pytest.approx(flat([p]), abs=1e-3)
        assert step["predicted"] == predicted.tolist()


def test_any_set_up_comes_back_from_its_address_and_trains_the_same(source):
    pairs = source.evaluate(
        """async () => {
      const [{ Session }, { Random }] = [await import("./session.js"), await import("./training/random.js")];
      const { METHODS } = await import("./training/methods.js");
      const { asPainted, defaultSetup, DATA_TITLES, drawing, readSetup, setupText, sideOf } =
        await import("./setup.js");
      const random = new Random(1, 0);
      const any = (items) => items[random.below(items.length)];
      const trained = (setup) => {
        const session = new Session(setup);
        session.advance(3);
        return JSON.stringify([setup, session.learners.map((learner) => [...learner.weights[0].values])]);
      };
      return Array.from({ length: 60 }, () => {
        const [K, data] = [2 + random.below(11), any(Object.keys(DATA_TITLES))];
        const pins = () => any([[], drawing("Tangle", K).map((pin) => any([pin, null]))]);
        const side = () => ({ ...sideOf(any(Object.keys(METHODS))), alpha: 12 * random.uniform(), pins: pins() });
        const point = () => ({ x: asPainted(random.normal()), y: asPainted(random.normal()), label: random.below(K) });
        const setup = {
          ...defaultSetup(), K, data, a: side(), b: side(), seed: random.below(9999), width: 4, samples: 20,
          wrong: random.uniform() / 2, hidden: random.below(K + 1) - 1, network: any([true, true, false]),
          painted: data === "paint" ? Array.from({ length: 50 }, point) : [],
        };
        return [trained(setup), trained(readSetup(setupText(setup)))];
      });
    }"""
    )
    assert all(before == after for before, after in pairs) and len({before for before, _ in pairs}) == 60


def test_a_field_that_makes_no_sense_is_left_at_its_default(source):
    text = "K=99&rate=x&a=__proto__&data=constructor&a.pins=1_2*3&painted=%&point=NaN_1&width=2.5&seed=3"
    script = "text => import('./setup.js').then(({ readSetup, setupText }) => setupText(readSetup(text)))"
    assert source.evaluate(script, text) == "seed=3"
