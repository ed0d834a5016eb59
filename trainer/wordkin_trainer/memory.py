"""The peak memory of a run, leaving out mapped files. The `memory` benchmark holds these figures against real runs."""

from wordkin.system.simd import LANES
from wordkin_trainer.model.layout import RowLayout

_PROCESS, _FOR_EACH_DIMENSION = 140e6, 200e3  # Python and its libraries; the gate's samples
_DISTINCT, _WORD, _NGRAM, _FOLLOWERS = 130, 330, 200, 150  # bytes for each
_LOG_READER = 70e6


def peak_memory(layout: RowLayout, dim: int, *, distinct: int, is_log: bool, ranks: int) -> float:
    row = 4 * -(-dim // LANES) * LANES
    # A second rank needs a copy to measure its changes from. Word2vec on a log trains a second model for its report.
    copies = 1 + (ranks > 1) + (is_log and not layout.is_tied)
    rows = copies * (layout.input_rows + layout.output_rows) + layout.words * (layout.is_tied or layout.has_subwords)
    words = distinct * _DISTINCT + layout.words * (_WORD + _FOLLOWERS * is_log) + len(layout.subwords.ngrams) * _NGRAM
    return _PROCESS + _FOR_EACH_DIMENSION * dim + _LOG_READER * is_log + rows * row + words
