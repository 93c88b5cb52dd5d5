"""Everything that is fitted to the counted steps."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags
from fewtrials.models.graph.belief import Belief, Links
from fewtrials.models.graph.fitting import fit_belief
from fewtrials.models.graph.pooling import randomness
from fewtrials.models.graph.relevance import relevant_entries
from fewtrials.models.graph.scales import Scales, distances, scales_of
from fewtrials.models.graph.tally import Tally, merged
from fewtrials.spaces.layout import Layout


class Model(NamedTuple):
    kept: Flags  # the entries of an observation that matter; the others count as 0
    belief: Belief
    links: Links
    scales: Scales
    randomness: float  # the share of pairs with several outcomes
    new_start: float  # the chance that the next episode starts where none has (Good, 1953)


def fit_model(tally: Tally, layout: Layout, sharing: str) -> Model:
    """There must be at least one stored step. `sharing` is the setting of that name."""
    counts = tally.counts()
    kept = relevant_entries(counts) if sharing == "all" else np.ones(layout.width, np.bool_)
    counts = merged(counts, kept)
    low, high = (np.where(kept, bound, 0.0) for bound in (layout.low, layout.high))
    belief, links = fit_belief(
        counts, layout._replace(low=low, high=high), sharing != "nothing", sharing != "actions"
    )
    distance = distances(links, len(belief.nodes.seen))
    scales = scales_of(counts, tally.memory.episodes, distance)
    belief.nodes.remote[:] = np.isfinite(distance) & (distance >= scales.limit)
    new_start = float((counts.starts == 1).sum() / max(1.0, counts.starts.sum()))
    return Model(kept, belief, links, scales, randomness(counts), new_start)
