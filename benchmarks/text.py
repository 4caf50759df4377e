"""Logistic regression on SST-5's frozen embeddings, decided by its median: python -m benchmarks.text DATA"""

import sys
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cpl_core.analysis.metrics import median_class
from cpl_core.backbones.encoder import DEFAULT_ENCODER
from cpl_core.backbones.transformers import Encoder, tokenise
from cpl_core.data.sources import load_dataset
from cpl_core.data.splits import TEST, TRAIN, VAL
from cpl_core.experiments.study.plan import read_study
from cpl_core.settings import Settings
from cpl_core.training.inputs.tokens import TokenFeed

STUDY = Path(__file__).parents[1] / "studies" / "measured" / "sst5.toml"


def main(folder: Path) -> None:
    dataset = load_dataset(read_study(STUDY, folder).data)
    tokens, _ = tokenise(DEFAULT_ENCODER, dataset.samples.inputs.tolist(), Settings().max_tokens)
    order = np.argsort([len(ids) for ids in tokens])
    labels, parts = dataset.labels[order], np.asarray(dataset.samples.parts)[order]
    for all_layers in (False, True):
        encoder, errors = Encoder(DEFAULT_ENCODER, all_layers).eval(), []
        with torch.inference_mode():
            vectors = torch.cat(
                [encoder(batch) for batch in TokenFeed(tokens, torch.device("cpu")).in_order(order)]
            ).numpy()
        for penalty in (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1):
            model = make_pipeline(StandardScaler(), LogisticRegression(C=penalty, max_iter=300))
            model.fit(vectors[parts == TRAIN], labels[parts == TRAIN])
            gaps = np.abs(median_class(model.predict_proba(vectors)) - labels)
            errors.append((gaps[parts == VAL].mean(), gaps[parts == TEST].mean(), penalty))
        val, test, penalty = min(errors, key=lambda tried: tried[0])
        layers = "All layers" if all_layers else "The last layer"
        print(f"{layers}: C {penalty}, validation MAE {val:.3f}, test MAE {test:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
