"""Tracked samples, and their order worked out plainly."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from cpl_core.data.previews import SampleTexts
from cpl_core.runs import schema


def tracked(labels, parts):
    return schema.Tracked(np.arange(len(labels)), labels, parts, SampleTexts(ids=[]))


def plain_order(vectors, labels, parts):
    return spearmanr(pdist(vectors[parts != 0]), pdist(labels[parts != 0, None])).statistic
