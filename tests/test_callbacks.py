"""Runs recorded from the real Lightning and the real Hugging Face Trainer."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from cpl_core import create_method, open_run
from cpl_core.viewer.views import run_view
from tests.conftest import reviews

pytestmark = pytest.mark.slow
LABELS = torch.arange(90) % 3
DATA = TensorDataset(
    LABELS[:, None] + 0.2 * torch.randn(90, 4, generator=torch.Generator().manual_seed(0)), LABELS
)


def fit_lightning(folder, callbacks, epochs, with_method=False, checkpoint=None):
    import lightning

    class Net(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Dropout(0.1))
            self.head = create_method("centred-linear", 8, 3) if with_method else nn.Linear(8, 3)

        def forward(self, inputs):
            return self.body(inputs) if with_method else self.head(self.body(inputs))

        def training_step(self, batch, _):
            loss = (self.head.loss if with_method else nn.functional.cross_entropy)(self(batch[0]), batch[1])
            self.log_dict({"train_loss": loss, "spread": batch[0].std()})
            return loss

        def validation_step(self, batch, _):
            pass

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.05)

    torch.manual_seed(0)
    quiet = {
        "logger": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "accelerator": "cpu",
    }
    trainer = lightning.Trainer(default_root_dir=folder, max_epochs=epochs, callbacks=callbacks, **quiet)
    loaders = (DataLoader(DATA, 10, shuffle=True) for _ in range(2))
    trainer.fit(net := Net(), *loaders, ckpt_path=checkpoint)
    return net, trainer.checkpoint_callback.best_model_path


@pytest.mark.parametrize("with_method", [False, True])
def test_lightning_records_resumes_and_trains_as_it_would_unwatched(with_method, tmp_path):
    from cpl_core.callbacks.lightning import LightningRecorder

    watched, checkpoint = fit_lightning(tmp_path / "a", [LightningRecorder(tmp_path / "run")], 3, with_method)
    torch.testing.assert_close(
        watched.state_dict(), fit_lightning(tmp_path / "b", [], 3, with_method)[0].state_dict()
    )
    fit_lightning(tmp_path / "a", [LightningRecorder(tmp_path / "run")], 5, with_method, checkpoint)
    run = open_run(tmp_path / "run")
    assert (run.status, run.epochs, run.info.has_proxies) == ("finished", [0, 1, 2, 3, 4, 5], with_method)
    assert run.progress.measures["val"]["accuracy"] > 0.9 and run.arrays(-1)["features"].shape == (90, 8)
    assert (list(run.measures(5)["loss"]), list(run.measures(5)["own"])) == (["train_loss"], ["spread"])
    assert run_view(run).arrays["points"].shape == (6, 90, 3)


def test_the_trainer_records_its_own_probabilities_and_texts_and_resumes(encoder, tmp_path):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    from cpl_core.callbacks.huggingface import TrainerRecorder

    tokenizer, rows = AutoTokenizer.from_pretrained(encoder), reviews(60)
    samples = [{**tokenizer(text), "label": stars - 1} for text, stars in rows.to_numpy()]
    for epochs in (2, 3):
        each_epoch = dict.fromkeys(["eval_strategy", "save_strategy", "logging_strategy"], "epoch")
        arguments = TrainingArguments(
            tmp_path / "work",
            num_train_epochs=epochs,
            use_cpu=True,
            report_to="none",
            disable_tqdm=True,
            **each_epoch,
        )
        model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3)
        trainer = Trainer(
            model, arguments, train_dataset=samples, eval_dataset=samples, processing_class=tokenizer
        )
        trainer.add_callback(TrainerRecorder(tmp_path / "run", trainer))
        trainer.train(resume_from_checkpoint=epochs == 3)
    run = open_run(tmp_path / "run")
    assert (run.status, run.epochs) == ("finished", [0, 1, 2, 3]) and "eval_loss" in run.measures(3)["loss"]
    expected = torch.tensor(trainer.predict(samples).predictions).softmax(dim=1)
    np.testing.assert_allclose(run.arrays(-1)["p"], expected, atol=1e-5)
    assert run.tracked.texts.cells[0][0].endswith("dull") and run.arrays(-1)["features"].shape == (60, 32)
