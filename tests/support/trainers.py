"""Small trainings under the real Lightning and Hugging Face Trainer. As a program, it trains on two ranks."""

import os
import sys
from pathlib import Path

import lightning
import torch
import transformers
from torch import nn
from torch.utils.data import DataLoader

from cpl_core.callbacks.huggingface import TrainerRecorder
from cpl_core.callbacks.lightning import LightningRecorder


def graded(count, is_sorted=False):
    """Inputs (count, 3) and labels in 4 classes, which overlap. The first input tells the row."""
    rows = torch.arange(count)
    labels = rows * 4 // count if is_sorted else rows % 4
    noise = torch.randn(count, 2, generator=torch.Generator().manual_seed(count))
    return torch.column_stack([rows / count, labels[:, None] - 1.5 + 0.6 * noise]), labels


def batches(count=48, item=lambda x, y: (x, y), is_sorted=False, **options):
    return DataLoader([*map(item, *graded(count, is_sorted))], **{"batch_size": 16} | options)


class Net(lightning.LightningModule):
    """It keeps the errors of its latest validation pass."""

    def __init__(self, width=4):
        super().__init__()
        self.body, self.head = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Dropout(0.1)), nn.Linear(8, width)

    def forward(self, x):
        return self.head(self.body(x))

    def outputs(self, batch):
        return self(batch[0]), batch[1]

    def loss(self, outputs, y):
        return nn.functional.cross_entropy(outputs, y)

    def decide(self, outputs):
        return outputs.argmax(dim=1)

    def training_step(self, batch, _):
        loss = self.loss(*self.outputs(batch))
        self.log("train_loss", loss, on_step=False, on_epoch=True, batch_size=1)
        return loss

    def on_validation_start(self):
        self.errors = []

    def validation_step(self, batch, _, dataloader_idx=0):
        outputs, y = self.outputs(batch)
        self.errors += (self.decide(outputs) - y).abs().tolist() * (dataloader_idx == 0)

    def on_validation_epoch_end(self):
        if self.errors:
            self.log("val_mae", self.mae)

    @property
    def mae(self):
        return sum(self.errors) / len(self.errors)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.05)


def fit(build, callbacks, held=None, training=None, checkpoint=None, **options):
    torch.manual_seed(0)
    quiet = dict.fromkeys(
        ["logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"], False
    )
    trainer = lightning.Trainer(
        callbacks=callbacks, **quiet | {"max_epochs": 2, "accelerator": "cpu"} | options
    )
    loaders = batches(shuffle=True) if training is None else training, batches() if held is None else held
    trainer.fit(net := build(), *loaders, ckpt_path=checkpoint)
    return net


def sentences(count):
    """Padded on the right, to a length that they do not all fill."""
    rows = [[1, 2 + row % 3, 5 + row % 7, 4][: 2 + row % 5 // 2] for row in range(count)]
    return [
        {"input_ids": ids + [0] * (4 - len(ids)), "attention_mask": [1] * len(ids) + [0] * (4 - len(ids))}
        | {"labels": row % 3}
        for row, ids in enumerate(rows)
    ]


def text_trainer(folder, kind="bert", held=None, trainer_class=transformers.Trainer, width=3, **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    tokens = {"vocab_size": 12, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
    config = transformers.AutoConfig.for_model(kind, num_labels=width, **sizes, **tokens)
    usual = {
        "eval_strategy": "epoch",
        "logging_strategy": "epoch",
        "save_strategy": "no",
        "num_train_epochs": 2,
    }
    quiet = {"use_cpu": True, "report_to": "none", "disable_tqdm": True}
    return trainer_class(
        transformers.AutoModelForSequenceClassification.from_config(config),
        transformers.TrainingArguments(folder / "work", learning_rate=0.02, **usual | quiet | options),
        train_dataset=sentences(24),
        eval_dataset=held or sentences(21),
    )


def train_as_rank(rank, out):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
    # Only rank 0 finds that the second callback cannot write.
    texts = [f"text {row}" for row in range(51)]
    recorders = [
        LightningRecorder(out / "lightning", texts=texts),
        LightningRecorder(out / "refused", texts=["one"]),
    ]
    net = fit(Net, recorders, batches(51), devices=2, strategy="ddp", max_epochs=3)
    trainer = text_trainer(out, ddp_backend="gloo")
    trainer.add_callback(TrainerRecorder(out / "trainer", trainer))
    trainer.train()
    logits = torch.tensor(trainer.predict(sentences(21)).predictions)
    if trainer.is_world_process_zero():
        torch.save({"lightning": net.eval()(graded(51)[0]).detach(), "trainer": logits}, out / "logits.pt")


if __name__ == "__main__":
    # Forked, so that the libraries are imported once.
    torch.multiprocessing.start_processes(
        train_as_rank, (Path(sys.argv[1]),), 2, daemon=True, start_method="fork"
    )
