"""Runs recorded from the real Hugging Face Trainer."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from torch import nn

from cpl_core import open_run
from cpl_core.callbacks.huggingface import TrainerRecorder
from tests.support.recorded import assert_each_sample_is_its_own, recorded_mae
from tests.support.samples import reviews
from tests.support.trainers import graded, sentences, text_trainer

pytestmark = pytest.mark.slow


def trained_with_recorder(trainer, folder, **arguments):
    trainer.add_callback(TrainerRecorder(folder, trainer, **arguments))
    trainer.train()
    return open_run(folder)


class OwnLoss(transformers.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        loss = nn.functional.cross_entropy(outputs.logits, labels, torch.tensor([1.0, 2, 3]))
        return (loss, outputs) if return_outputs else loss


@pytest.mark.parametrize(
    ("options", "epochs"),
    [
        ({"kind": "gpt2"}, [0, 1, 2]),
        ({"eval_strategy": "no", "trainer_class": OwnLoss}, [0, 1, 2]),
        (
            {
                "eval_strategy": "steps",
                "eval_steps": 3,
                "eval_on_start": True,
                "train_sampling_strategy": "group_by_length",
            },
            [0, 1, 2],
        ),
    ],
)
def test_the_trainer_is_recorded_and_trains_as_it_would_unwatched(options, epochs, tmp_path):
    (unwatched := text_trainer(tmp_path, **options)).train()
    run = trained_with_recorder(trainer := text_trainer(tmp_path, **options), tmp_path / "run")
    torch.testing.assert_close(trainer.model.state_dict(), unwatched.model.state_dict(), rtol=0, atol=0)
    assert len(trainer.state.log_history) == len(unwatched.state.log_history) and run.epochs == epochs
    inputs = transformers.default_data_collator(sentences(21))
    logits, model = trainer.model.eval()(**inputs).logits, trainer.model
    assert_each_sample_is_its_own(run.path, logits, inputs["labels"])
    head = model.score if hasattr(model, "score") else model.classifier
    torch.testing.assert_close(head(torch.tensor(run.arrays(-1)["features"])), logits, atol=1e-5, rtol=0)


def test_the_trainers_regression_gets_no_score(tmp_path):
    trainer = text_trainer(tmp_path, width=1)
    for sample in (*trainer.train_dataset, *trainer.eval_dataset):
        sample["labels"] += 1.0
    assert trained_with_recorder(trainer, tmp_path / "run").info.classes == list("123")
    assert recorded_mae(tmp_path / "run") is None


def test_each_evaluation_sets_numbers_stand_at_their_epoch(tmp_path):
    trainer = text_trainer(tmp_path, held={"a": sentences(9), "b": sentences(14)})
    run = trained_with_recorder(trainer, tmp_path / "run")
    expected = {0: {}, 1: {}, 2: {}}
    for entry in trainer.state.log_history:
        expected[entry["epoch"]] |= {
            name: entry[name] for name in entry.keys() & {"loss", "eval_a_loss", "eval_b_loss"}
        }
    assert {epoch: run.measures(index)["loss"] for index, epoch in enumerate(run.epochs)} == expected
    assert len(expected[2]) == 3 and run.info.samples["val"] == 9


def test_the_trainer_records_its_texts_and_resumes(encoder, tmp_path):
    tokenizer, rows = transformers.AutoTokenizer.from_pretrained(encoder), reviews(30)
    samples = [{**tokenizer(text), "label": stars - 1} for text, stars in rows.to_numpy()]
    for epochs in (1, 2):
        arguments = text_trainer(tmp_path, num_train_epochs=epochs, save_strategy="epoch").args
        model = transformers.AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3)
        trainer = transformers.Trainer(model, arguments, None, samples, samples, processing_class=tokenizer)
        trainer.add_callback(TrainerRecorder(tmp_path / "run", trainer))
        trainer.train(resume_from_checkpoint=epochs == 2)
    answers = trainer.predict(samples)
    run, _ = assert_each_sample_is_its_own(tmp_path / "run", *map(torch.tensor, answers[:2]))
    texts = tokenizer.batch_decode([sample["input_ids"] for sample in samples], skip_special_tokens=True)
    assert run.epochs == [0, 1, 2] and run.tracked.texts.cells == [[text] for text in texts]


@pytest.mark.skipif(sys.platform != "linux", reason="It names Linux's loopback interface.")
def test_two_ranks_record_every_sample_once_under_its_own_id(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    command = [sys.executable, Path(__file__).parent / "support" / "trainers.py", tmp_path]
    subprocess.run(command, env=os.environ | meeting | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300)
    logits = torch.load(tmp_path / "logits.pt")
    run, _ = assert_each_sample_is_its_own(tmp_path / "lightning", logits["lightning"], graded(51)[1])
    assert run.tracked.texts.cells == [[f"text {row}"] for row in range(51)]
    assert_each_sample_is_its_own(tmp_path / "trainer", logits["trainer"], torch.arange(21) % 3)
