"""The least of a protocol that still shows how it works."""

BRIEF = {"folds": 2, "repeats": 1, "trials": 2, "inner_folds": 2, "epochs": 3, "snapshots": 2}
LEAST = BRIEF | {"trials": 1, "inner_folds": 1, "methods": ["sord"]}
FLAGS = [word for name, value in BRIEF.items() for word in (f"--{name.replace('_', '-')}", value)]
PAIR = ["upl-euclidean", "hard-linear"]
