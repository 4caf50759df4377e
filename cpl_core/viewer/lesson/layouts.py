"""The lesson's steps on CPL itself: Q, hard and soft layouts, and the collapse."""

import numpy as np

from cpl_core.viewer.lesson import evidence
from cpl_core.viewer.lesson.step import BARS, Figure, Question, Step
from cpl_core.viewer.playground import pins_text

_LINE = pins_text([(1.5 * k, 0) for k in range(-2, 3)])
_ARC = pins_text([(-2.8 * np.cos(angle), 2.8 * np.sin(angle)) for angle in np.linspace(0, np.pi, 5)])
_HORSESHOE = "data=horseshoe&K=5&rate=0.01&speed=100&point=0_1.75"


def steps() -> list[Step]:
    ranks = evidence.classic_ranks().mean()
    return [
        Step(
            "q",
            "P, Q and the basic loss",
            "**Constrained Proxies Learning** (CPL) puts the proxies `p` in order, here on a line. `Q` is "
            "what the true "
            "grade's own proxy sees of the others: a soft label. The **basic loss** measures how far `P` is from `Q`.",
            Figure(
                f"network=false&K=5&a=hard-linear&a.pins={_LINE}&point=1.4_1.6",
                (*BARS, "q", "loss"),
                titles=("",),
                ring_ends_at=(0, 0),
            ),
            Question(
                "The ring `f` has grade 2. Drag it. Where is its loss zero?",
                ("On proxy 2", "Anywhere in its region", "Far from all the others"),
                0,
                "On its own proxy it sees what that proxy sees, so `P` equals `Q`. Anywhere else the two differ, "
                "and the loss pulls `f` back.",
            ),
            (r"\text{loss} = \sum_k Q_k \log \frac{Q_k}{P_k}",),
            number=3,
        ),
        Step(
            "line",
            "The line and the semicircle",
            "The rule for where the proxies `p` may lie is their **layout**. A *hard* layout allows only one shape. "
            "On the semicircle, only the angle between `f` and a proxy counts.\n\nDrag the ring.",
            Figure(
                f"network=false&K=5&a=hard-linear&a.pins={_LINE}&b=hard-semicircular&b.pins={_ARC}&point=0.6_1.4",
                BARS,
                ("stripes",),
                panels=2,
                ring_ends_at=(0.1, -1.8),
            ),
            Question(
                "Where can `P` still have two peaks?",
                ("Nowhere", "Beside the line", "Opposite the semicircle"),
                2,
                "The line has no stripes: from any point, the proxies get nearer and then farther. "
                "In the semicircle's empty half, a sample is near both ends.",
            ),
            number=4,
        ),
        Step(
            "start",
            "Where the line should start",
            "The paper's line, Hard-Linear, has the proxy `p` of grade 0 at the origin. The centred line has "
            "its middle there. "
            "Neither network has trained yet, so all features are still near the origin.",
            Figure(
                "a=hard-linear&b=centred-linear&K=7",
                ("input", "features", "proxies"),
                ("regions", "score"),
                panels=2,
            ),
            Question(
                "Which grade does Hard-Linear give every sample at first?",
                ("The lowest", "The middle one", "Any, at random"),
                0,
                "It starts [[a.mae]] grades off, and the centred line [[b.mae]]. Trained on real tables, "
                f"Hard-Linear has a mean rank of {ranks['hard-linear']:.0f} among {len(ranks)} methods, and the "
                f"centred line {ranks['centred-linear']:.0f}.",
            ),
        ),
        Step(
            "soft",
            "Soft layouts",
            "A *soft* layout leaves the proxies `p` free. A second loss, with the weight α, draws each `Q` "
            "towards a target `U` "
            "with one peak. A lower τ makes that target sharper.",
            Figure(
                f"{_HORSESHOE}&a=soft-poisson-euclidean&b=soft-binomial-euclidean",
                (*BARS, "q", "u", "score"),
                steps=500,
                panels=2,
                controls=("tau",),
            ),
            Question(
                "Must the chains be exact lines?",
                ("Yes", "No, they can bend"),
                1,
                "`U` only says how near the other proxies should be. Their straightness is [[a.straightness]] and "
                "[[b.straightness]], where a line has 1. The lower τ is, the more they bend.",
            ),
            (r"\text{loss} = \sum_k Q_k \log \frac{Q_k}{P_k} + \alpha \sum_k U_k \log \frac{U_k}{Q_k}",),
            number=5,
        ),
        Step(
            "collapse",
            "What breaks",
            "Below, α is 0. The proxies `p` are free, and only the basic loss is left: make `P` equal `Q`.",
            Figure(
                f"{_HORSESHOE}&a=soft-binomial-euclidean&b=soft-binomial-euclidean&b.alpha=0",
                (*BARS, "q", "score"),
                steps=500,
                panels=2,
                titles=("α = 6", "α = 0"),
            ),
            Question(
                "What is the cheapest way to make them equal?",
                ("Grade every sample rightly", "Put the proxies on one another"),
                1,
                "Proxies that lie together look alike to every sample, so nothing is left to learn. This is "
                "a **collapse**. "
                "Spots that still hold a proxy: [[b.spots]] of 5. The share that is right falls from "
                "[[a.accuracy]] to [[b.accuracy]].",
            ),
            number=6,
        ),
    ]
