"""Three lines make a model with no proxies viewable: python examples/record_any_model.py runs/any-model"""

import sys

import numpy as np
from sklearn.neural_network import MLPClassifier

from cpl_core import Recorder  # 1

labels = np.arange(600) % 5
inputs = labels[:, None] - 2 + np.random.default_rng(0).normal(size=(600, 10))
model = MLPClassifier(hidden_layer_sizes=16, learning_rate_init=0.03, random_state=0)

with Recorder(sys.argv[1], labels, name="scikit-learn MLP") as recorder:  # 2
    for epoch in range(1, 31):
        model.partial_fit(inputs, labels, classes=range(5))
        hidden = np.maximum(0, inputs @ model.coefs_[0] + model.intercepts_[0])
        recorder.record(epoch, hidden, p=model.predict_proba(inputs))  # 3

print(f"Training MAE {np.abs(model.predict(inputs) - labels).mean():.2f}")
