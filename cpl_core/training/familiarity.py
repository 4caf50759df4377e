"""The summary of its training data that a run keeps, to mark unfamiliar samples by."""

from weakref import WeakKeyDictionary

import numpy as np

from cpl_core.analysis.familiarity.summary import Familiar
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.plans import SeedPlan

# The runs of one feed share their summary, unless their splits differ.
_made: WeakKeyDictionary[Feed, dict[bytes, bytes]] = WeakKeyDictionary()


def summarise(plan: SeedPlan, feed: Feed, of_vote: bool = False) -> Familiar:
    return Familiar.fit(plan.dataset, plan.shared_info, plan.parts, plan.units, feed.descriptors, of_vote)


def familiar_bytes(plan: SeedPlan, feed: Feed) -> bytes:
    made = _made.setdefault(feed, {})
    if (split := plan.parts.astype(np.int8).tobytes()) not in made:
        made[split] = summarise(plan, feed).stored()
    return made[split]
