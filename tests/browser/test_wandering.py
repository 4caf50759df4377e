"""The rule for a page's state, over random sequences of what a user does, against a model of what they chose."""

import random
import shutil

import pytest
from playwright.sync_api import expect

from cpl_core import train
from cpl_core.methods.catalog import method_title
from tests.browser.driving import at_rest, choose, fill, list_box, visit
from tests.support.samples import graded_table

METHODS = {"a": ("upl-euclidean", "sord", "coral"), "b": ("sord", "coral")}
STEPS = 20


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Putting one of these folders back stands for training it again."""
    folder = tmp_path_factory.mktemp("trained")
    for name, methods in METHODS.items():
        train(graded_table(), folder / name, methods=methods, epochs=1, snapshots=2, umap=False)
    return folder


class Wanderer:
    """`history` holds each entry's page and choices, and `last` those with which each page was left."""

    def __init__(self, page, runs, trained, seed):
        self.page, self.runs, self.trained, self.random = page, runs, trained, random.Random(seed)
        self.last = {"Results": {"Folder": "a"}, "Predict": {"Run": "b"}, "Train": {}}
        self.history, self.epochs = [("Results", self.last["Results"])], ""

    def options(self):
        name, chosen = self.history[-1]
        there = [folder for folder in METHODS if (self.runs / folder).exists()]
        found = {"Run" if name == "Predict" else "Folder": there}
        if chosen.get("Folder") in there:
            found |= {
                "Control": list(map(method_title, METHODS[chosen["Folder"]])),
                "Compare on": ["MAE", "Accuracy %"],
            }
        return [
            (label, option) for label in found for option in found[label] if option != self.shown().get(label)
        ]

    def shown(self):
        _, chosen = self.history[-1]
        usual = (
            {"Control": method_title(METHODS[chosen["Folder"]][0]), "Compare on": "MAE"}
            if "Folder" in chosen
            else {}
        )
        return usual | chosen

    def choose(self):
        name, chosen = self.history[-1]
        if name == "Train":
            self.epochs = str(self.random.randrange(1, 99))
            fill(self.page, "Epochs", self.epochs)
        elif options := self.options():
            label, option = self.random.choice(options)
            choose(self.page, label, f"SORD · {option}" if label == "Run" else option)
            stays = {
                other: value for other, value in chosen.items() if (label, other) != ("Folder", "Control")
            }
            self.history.append((name, stays | {label: option}))

    def visit(self):
        visit(self.page, name := self.random.choice(sorted(self.last.keys() - {self.history[-1][0]})))
        self.history.append((name, self.last[name]))

    def reload(self):
        self.page.reload()

    def go_back(self):
        if len(self.history) > 1:
            self.page.go_back()
            self.history.pop()

    def delete_or_retrain(self):
        if (folder := self.runs / self.random.choice(list(METHODS))).exists():
            shutil.rmtree(folder)
        else:
            shutil.copytree(self.trained / folder.name, folder)
        self.random.choice([self.reload, self.visit])()

    def check(self):
        page, (name, chosen) = self.page, self.history[-1]
        self.last[name], folder = chosen, chosen.get("Folder") or chosen.get("Run")
        if name == "Train":
            expect(page.get_by_label("Epochs", exact=True)).to_have_value(self.epochs)
        elif not (self.runs / folder).exists():
            expect(page.get_by_role("alert").filter(has_text=f"'runs/{folder}")).to_contain_text(
                "is not here"
            )
            expect(page.get_by_test_id("stDataFrame")).to_have_count(0)
        else:
            for label, option in self.shown().items():
                expect(list_box(page, label)).to_have_value(f"SORD · {option}" if label == "Run" else option)
            expect(page.get_by_text(f"from the folder “{folder}”")).to_have_count(int(name == "Results"))
        at_rest(page)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_page_shows_what_was_chosen_and_names_what_is_gone(seed, page, app, runs, trained):
    shutil.copytree(trained, runs, dirs_exist_ok=True)
    for address, label in (("predict?run=runs/b/sord-seed0", "Run"), ("results?folder=runs/a", "Control")):
        page.goto(f"{app}/{address}")
        expect(list_box(page, label)).to_be_visible()
        at_rest(page)
    user = Wanderer(page, runs, trained, seed)
    acts = [user.choose, user.visit, user.go_back, user.reload, user.delete_or_retrain]
    for act in user.random.choices(acts, [5, 4, 3, 1, 2], k=STEPS):
        print(act.__name__, user.history[-1])
        act()
        user.check()
