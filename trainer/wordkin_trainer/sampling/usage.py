"""How often training touches each row, which decides how large its steps may be."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin_trainer.distributed.group import SINGLE_PROCESS, ProcessGroup
from wordkin_trainer.sampling.sampler import Sampler
from wordkin_trainer.sampling.schedule import Shard

_SHARDS_MEASURED = 8  # which give the mean window to within a few percent


class RowUsage(NamedTuple):
    examples: float  # in the whole run
    pairs_per_example: float
    input_share: Floats  # for each row of W, how often an example has it in its bag
    output_share: Floats  # for each row of W', its share of the outputs or of the noise, whichever is more


def measure_usage(sampler: Sampler, shards: Sequence[Shard], group: ProcessGroup = SINGLE_PROCESS) -> RowUsage:
    """Measured on a few shards, because line lengths decide how full the windows are."""
    layout, seen, is_cbow = sampler.layout, sampler.seen, sampler.hyper.architecture == "cbow"
    sizes = [(len(found.outputs), found.size) for found in map(sampler.windows, shards[:_SHARDS_MEASURED])]
    pairs, centres = np.sum(group.gather(np.sum(sizes, 0)), 0).tolist()
    mean_window = max(1, pairs / max(1, centres))
    kept_tokens = seen @ sampler.keep
    kept_share = seen * sampler.keep / kept_tokens
    context_share = seen / seen.sum() if layout.is_positional else kept_share
    return RowUsage(
        examples=float(kept_tokens) * sampler.hyper.epochs,
        pairs_per_example=1 if is_cbow else mean_window,
        input_share=layout.spread_over_inputs(kept_share * mean_window if is_cbow else kept_share),
        output_share=np.tile(np.maximum(context_share, sampler.noise) / layout.blocks, layout.blocks),
    )
