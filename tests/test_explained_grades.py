"""An explanation explains the grade that was predicted, by what the model read and nothing else."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from cpl_core import explain, predict, train
from cpl_core.backbones.transformers import tokenise
from tests.support.samples import graded_table, save_images

pytestmark = pytest.mark.slow
QUICK = {"umap": False, "snapshots": 2, "dim": 4, "width": 8, "lr": 0.02}
# Each script's words, the first three by grade, and what stands between two.
SCRIPTS = [
    (["awful", "average", "wonderful", "the", "lamp's", "was", "unbelievably", "...", "42"], " "),
    (["很差", "一般", "非常好", "这家", "酒店", "的", "服务", "。"], ""),
    (["ひどい", "ふつう", "すばらしい", "この", "ホテル", "は", "、"], ""),
    (["แย่", "พอใช้", "ดีมาก", "โรงแรม", "นี้", "บริการ"], ""),
    (["ужасно", "средне", "отлично", "эта", "лампа", "—"], " "),
    (["سيئ", "عادي", "ممتاز", "هذا", "الفندق", "جدًّا"], " "),
    (["बुरा", "ठीक", "बढ़िया", "यह", "होटल", "है"], "  "),
    (["👎", "😐", "👍🏽", "ok", "!"], "\n"),
]
MOST_TOKENS = 24


def explained(run, data):
    """Each sample's rows of the explanation, which must be of the predicted grade."""
    table, predicted = explain(run, data), predict(run, data)
    p, samples = predicted.filter(regex="^p_").to_numpy(), table.groupby("id", sort=False)
    assert list(samples.groups) == list(predicted["id"])
    np.testing.assert_allclose(samples["grade"].first(), p @ np.arange(p.shape[1]), atol=2e-4)
    return [own for _, own in samples]


def prose(rng, script, count):
    words, gap = script
    return gap.join(rng.choice(words, count))


def filling(rng, script, run, backwards):
    """A text that grows, word by word, until it has one token more than the run reads."""
    name, words = run.info.settings["backbone"], []
    while len(tokenise(name, [text := script[1].join(words)], 99)[0][0]) <= MOST_TOKENS:
        words.insert(0 if backwards else len(words), rng.choice(script[0]))
    return text


@pytest.fixture(scope="module", params=["frozen", "fine-tuned", "reads the end, beside columns"])
def text_run(request, tmp_path_factory):
    """Its tokenizer sees spaces, and cuts some words into several tokens and joins others into one."""
    folder, rng = tmp_path_factory.mktemp("text"), np.random.default_rng(0)
    rows = [
        (words[grade] + gap + prose(rng, (words[3:], gap), 3), grade)
        for words, gap in SCRIPTS
        for grade in [0, 1, 2] * 3
    ]
    frame, pieces = pd.DataFrame(rows, columns=["text", "grade"]), Tokenizer(models.BPE(unk_token="?"))
    pieces.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=220, special_tokens=["?", "<s>", "</s>"], show_progress=False)
    pieces.train_from_iterator(frame["text"], trainer)
    pieces.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
    reads_end = request.param.startswith("reads")
    PreTrainedTokenizerFast(
        tokenizer_object=pieces, unk_token="?", truncation_side="left" if reads_end else "right"
    ).save_pretrained(folder / "encoder")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        BertModel(BertConfig(vocab_size=220, initializer_range=0.5, **sizes)).save_pretrained(
            folder / "encoder"
        )
    options = {"fine_tune": request.param == "fine-tuned", "with_columns": reads_end}
    (run,) = train(
        frame.assign(price=rng.random(len(frame))),
        folder,
        methods=["hard-linear"],
        label="grade",
        text_column="text",
        backbone=folder / "encoder",
        max_tokens=MOST_TOKENS,
        text_prefix="" if reads_end else "the ",
        epochs=8,
        **options | QUICK,
    )
    return run


@pytest.mark.parametrize("seed", range(2))
def test_long_texts_in_any_script(text_run, seed):
    rng, reads_end, texts = np.random.default_rng(seed), bool(text_run.info.beside), []
    for script in SCRIPTS:
        # Two that differ only from about where the model stops reading.
        read, gap = filling(rng, script, text_run, reads_end), script[1]
        unread = (prose(rng, script, count) for count in rng.integers(1, 300, 2))
        texts += [gap.join([own, read] if reads_end else [read, own]) for own in unread]
    found = explained(text_run, pd.DataFrame({"text": texts, "price": 0.5}))
    for pair in zip(found[::2], found[1::2], strict=True):
        first, second = (own["push"][own["push"] != 0] for own in pair)
        np.testing.assert_allclose(first, second, atol=2e-4)
    assert sum(own["push"].any() for own in found) > len(found) / 2


@pytest.fixture(scope="module")
def table_runs(tmp_path_factory):
    frame = graded_table().assign(time=1.7e9 + np.arange(160) % 13, lab="a")
    frame.loc[::9, "weight"] = None
    options = {"methods": ["soft-poisson-cosine", "poes"], "label": "grade", "pieces": 3, "epochs": 3}
    return train(frame, tmp_path_factory.mktemp("table"), **options, **QUICK)


@pytest.mark.parametrize("seed", range(2))
def test_rows_with_gaps_extremes_and_unseen_categories(table_runs, seed):
    rng = np.random.default_rng(seed)
    new = graded_table(8, seed).assign(time=1.7e9 + rng.integers(0, 20, 8), lab=rng.choice(["a", "b"], 8))
    new["size"] *= rng.choice([1, 1, -1e6], 8)
    new["kind"] = new["kind"].mask(rng.random(8) < 0.3, "unseen")
    new[["weight", "kind"]] = new[["weight", "kind"]].mask(rng.random((8, 2)) < 0.3)
    for run in table_runs:
        starts = [own["grade"].iloc[0] - own["push"].sum() for own in explained(run, new)]
        assert np.ptp(starts) < 1e-3


@pytest.mark.parametrize(
    "options",
    [{"augment": "strong"}, {"backbone": "test_resnet", "pretrained": False, "freeze": True}],
    ids=["cropped", "frozen"],
)
def test_images_of_any_shape_and_mode(options, tmp_path):
    folder, rng = save_images(tmp_path / "in", size=(40, 30)), np.random.default_rng(0)
    (run,) = train(folder, tmp_path, methods=["hard-linear"], epochs=4, image_size=32, **options, **QUICK)
    (new := tmp_path / "new").mkdir()
    for mode in ("RGB", "RGBA", "L", "P"):
        blots = Image.fromarray(rng.integers(0, 255, (3, 3, 4), np.uint8))
        blots.resize(rng.integers(10, 120, 2).tolist()).convert(mode).save(new / f"{mode}.png")
    assert len({own["grade"].iloc[0] for own in explained(run, new)}) > 1
