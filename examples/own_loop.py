"""A method as a plain nn.Module in your own PyTorch loop: python examples/own_loop.py runs/own-loop"""

import sys

import torch
from torch import nn

from cpl_core import Recorder, create_method

torch.manual_seed(0)
labels = torch.arange(600) % 5
inputs = labels[:, None] + torch.randn(600, 10)

network = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 8))
method = create_method("soft-binomial-euclidean", dim=8, n_classes=5)
# The proxies are among the method's parameters, and learn best at about ten times the network's rate.
optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
optimizer.add_param_group({"params": method.parameters(), "lr": 0.1})

with Recorder(sys.argv[1], labels, method=method) as recorder:
    for epoch in range(1, 21):
        for batch in torch.randperm(600).split(60):
            loss = method.loss(network(inputs[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        recorder.record(epoch, network(inputs), loss=loss.item())

print(f"Training MAE {(method.predict(network(inputs)) - labels).abs().float().mean():.2f}")
