"""The lesson's steps on what this project's own comparisons found."""

from cpl_core.methods.catalog import LAYOUT_METHODS
from cpl_core.viewer.lesson import evidence, plates
from cpl_core.viewer.lesson.step import Question, Step


def steps() -> list[Step]:
    tables = [
        table for name in ("wine", "bracol-frozen", "classic") for table in evidence.differences_in(name)
    ]
    knees = evidence.knees()
    words = [table["verdict"][method] for table in tables for method in LAYOUT_METHODS]
    words += [evidence.figure_and_verdict(knees["Δ MAE [95% CI]"][method])[1] for method in LAYOUT_METHODS]
    free, line = (knees.loc[method].str.rstrip(" *†") for method in ("upl-euclidean", "hard-linear"))
    return [
        Step(
            "evidence",
            "What the evidence says",
            "In the paper, on three sets of images, every layout has a lower MAE than free proxies, which it "
            "calls UPL. "
            f"This project tested them on {len(tables) + 1} other data sets.",
            plates.scores(),
            Question(
                "How often does a layout lower the MAE there, by more than the noise?",
                ("Nearly always", "About half the time", "Hardly ever"),
                2,
                f"In {len(words)} paired comparisons, a layout is better in **{words.count('better')}** and worse "
                f"in **{words.count('worse')}**. What a line buys is one peak, and fewer **far misses**, of two "
                f"grades or more: on knee X-rays **{line['Far misses %']}%** against **{free['Far misses %']}%**. "
                "But it is right less often, and free proxies come close by answering with their median.",
            ),
            number=8,
        ),
        Step(
            "when",
            "When it helps",
            "So far there was enough clean data. Each column makes the problem harder in one way.",
            plates.gains(),
            Question(
                "Where does knowing the order help most?",
                ("With wrong labels", "With few samples, or a hidden grade", "With all the clean data"),
                1,
                "Order stands in for samples that are missing. But look at the last row: "
                "plain regression gains there too, and with a hidden grade it gains the most.",
            ),
        ),
    ]
