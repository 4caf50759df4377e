"""The one training loop.

Its randomness is drawn from the seed and the step number alone, so a resumed run repeats an unbroken one.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from cpl_core.settings import Settings
from cpl_core.training.backbones import Standardise
from cpl_core.training.devices import half_precision, reseed
from cpl_core.training.feeds import Feed, VectorFeed, to_device
from cpl_core.training.model import Model
from cpl_core.training.schedule import rate_factor, snapshot_steps


class Trainer:
    def __init__(
        self,
        method: str,
        n_classes: int,
        feed: Feed,
        labels: np.ndarray,
        rows: np.ndarray,
        settings: Settings,
        seed: int,
    ) -> None:
        """Trains on `rows` of the feed. `labels` cover the whole feed, and `settings` are resolved."""
        assert settings.batch_size and settings.lr
        self.feed, self.labels, self.rows, self.settings, self.seed = feed, labels, rows, settings, seed
        reseed(feed.device, seed)
        self.model = Model(method, n_classes, len(rows), settings, feed)
        for layer in self.model.modules():
            if isinstance(layer, Standardise) and isinstance(feed, VectorFeed):
                layer.fit(feed.vectors[rows])
        self.optimizer = _make_optimizer(self.model, settings, settings.lr)
        self.precision = half_precision(feed.device, feed.on_images)
        self.scaler = torch.amp.GradScaler("cuda", enabled=self.precision == torch.float16)
        # Near-equal batches, because a last one of a single sample would break batch norm.
        self.steps_per_epoch = max(1, len(rows) // settings.batch_size)
        self.batch_edges = np.linspace(0, len(rows), self.steps_per_epoch + 1).astype(int)
        self.total_steps = settings.epochs * self.steps_per_epoch
        self.stops = snapshot_steps(settings.epochs, self.steps_per_epoch, settings.snapshots)
        self.step = 0

    @property
    def epoch(self) -> float:
        return round(self.step / self.steps_per_epoch, 3)

    def advance(self, until: int, on_step: Callable[[], None] = lambda: None) -> dict[str, Tensor]:
        """Train up to step `until`. Returns the mean loss terms, still on the device: nothing here waits for it."""
        self.model.train()
        reseed(self.feed.device, int(np.random.SeedSequence([self.seed, self.step]).generate_state(1)[0]))
        names, total, first_step = [], torch.zeros((), device=self.feed.device), self.step
        while self.step < until:
            epoch, first_batch = divmod(self.step, self.steps_per_epoch)
            edges = self.batch_edges[first_batch : first_batch + until - self.step + 1]
            rows, sizes = self._epoch_order(epoch)[edges[0] : edges[-1]], np.diff(edges).tolist()
            label_batches = to_device(torch.from_numpy(self.labels[rows]), self.feed.device).split(sizes)
            for inputs, labels in zip(
                self.feed.batches(rows, sizes, augment=True), label_batches, strict=True
            ):
                terms = self.model.method.loss_terms(self.model.network(inputs, self.precision), labels)
                names, losses = list(terms), torch.stack(list(terms.values()))
                self._descend(losses.sum())
                total = total + losses.detach()
                self.step += 1
                on_step()
        return {name: total[place] / (until - first_step) for place, name in enumerate(names)}

    def _epoch_order(self, epoch: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, 2, epoch])
        if not self.settings.balance:
            return rng.permutation(self.rows)
        labels = self.labels[self.rows]
        rarity = 1 / np.bincount(labels)[labels]
        return rng.choice(self.rows, len(self.rows), p=rarity / rarity.sum())

    def _descend(self, loss: Tensor) -> None:
        factor = rate_factor(self.settings.schedule, self.step, self.total_steps)
        for group in self.optimizer.param_groups:
            group["lr"] = factor * group["peak_lr"]
            for parameter in group["params"]:
                parameter.grad = None
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()

    def optimizer_state(self) -> dict[str, np.ndarray]:
        return {
            f"{index}.{name}": tensor.cpu().numpy()
            for index, state in self.optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def restore(
        self, step: int, weights: Mapping[str, np.ndarray], optimizer_state: Mapping[str, np.ndarray]
    ) -> None:
        self.step = step
        self.model.load_weights(weights)
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, array in optimizer_state.items():
            index, name = key.split(".")
            tensor = torch.tensor(array)
            # The fused optimiser walks memory in order, so its state must be laid out like its parameter.
            state[int(index)][name] = (
                tensor if name == "step" else torch.empty_like(parameters[int(index)]).copy_(tensor)
            )
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": dict(state)})


def _make_optimizer(model: Model, settings: Settings, lr: float) -> torch.optim.Optimizer:
    fast = model.method.fast_parameters()
    slow = [parameter for parameter in model.parameters() if not any(parameter is other for other in fast)]
    groups = [{"params": slow, "peak_lr": lr, "weight_decay": settings.weight_decay}]
    if fast:
        groups.append({"params": fast, "peak_lr": lr * settings.proxy_lr_factor, "weight_decay": 0.0})
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, lr, momentum=0.9, fused=True)
    return torch.optim.AdamW(groups, lr, fused=True)
