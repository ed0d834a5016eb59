"""From a request to a corpus of ids and its vocabulary."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from wordkin.arrays import Ints
from wordkin.config import MAX_SOFTMAX_WORDS, TrainConfig
from wordkin.errors import BadInput, TooLarge
from wordkin.manifest import CorpusFacts, Note, describe_reading
from wordkin.store.run_request import FEATURES, SENTENCES, Source
from wordkin.tables.table import Tally
from wordkin.text.tokenizer import JOINER, RULES, Tokenizer
from wordkin.version import Version
from wordkin_trainer.corpus.ids import EncodedCorpus, agree_on_ids, encode
from wordkin_trainer.corpus.item_features import ItemFeatures, read_features
from wordkin_trainer.corpus.logs import NO_TIMELINE, Timeline, encode_log, find_period, share_tied
from wordkin_trainer.corpus.outliers import Outliers
from wordkin_trainer.corpus.phrases import join_phrases
from wordkin_trainer.corpus.sources import own_share, read_blocks, read_log
from wordkin_trainer.corpus.tokens import DROPPED, shuffle_lines
from wordkin_trainer.corpus.vocabulary import Vocabulary, choose_vocabulary, pick_min_count, refuse_unsegmented
from wordkin_trainer.ranks import SINGLE_PROCESS, ProcessGroup


class PreparedCorpus(NamedTuple):
    tokens: Ints
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    facts: CorpusFacts
    config: TrainConfig  # with the options for reading filled in
    is_text: bool  # whether a tokenizer cut it, as opposed to tokens that came ready cut
    features: ItemFeatures | None = None
    timeline: Timeline = NO_TIMELINE
    notes: Sequence[Note] = ()  # for the run's result. They may name sessions, so they are never stored.


class _Read(NamedTuple):
    corpus: EncodedCorpus
    tokenizer: Tokenizer
    is_text: bool
    tally: Tally
    timeline: Timeline
    notes: list[Note]


def pick_for_words(corpus: EncodedCorpus, config: TrainConfig, timeline: Timeline) -> dict[str, Any]:
    return {"min_count": pick_min_count(corpus.counts)}


def prepare(
    workspace: Path,
    sources: Sequence[Source],
    config: TrainConfig,
    *,
    pick: Callable[[EncodedCorpus, TrainConfig, Timeline], dict[str, Any]] = pick_for_words,
    parent: Version | None = None,
    report: Callable[[float], None] = lambda fraction: None,
    group: ProcessGroup = SINGLE_PROCESS,
) -> PreparedCorpus:
    """`pick` gives values for the options that the vocabulary rests on, should they be unset."""
    # Every rank has the whole of a log, from which sessions are held out, and takes its share of that later.
    sharing = SINGLE_PROCESS if config.is_log else group
    files = [workspace / source["path"] for source in sources] or [workspace / SENTENCES]
    with ThreadPoolExecutor(1) as background:
        sha256 = background.submit(_sha256, files)
        if config.session_column:
            read = _read_log(workspace, sources, config, parent, report)
        else:
            read = _read_lines(workspace, sources, config, parent, report, sharing)
    corpus, tokenizer, is_text, tally, timeline, notes = read
    catalogue = _sha256([workspace / FEATURES]) if config.feature_columns else ""
    if group.size > 1:
        asked = config.model_dump_json(exclude={"threads"}) + catalogue
        if len(set(group.gather_bytes((sha256.result() + asked).encode()))) > 1:
            raise BadInput("The ranks were given different corpora or options. Give each the same.")
    if sharing.size > 1:
        agree_on_ids(corpus, sharing)
    facts = CorpusFacts(
        sha256=sha256.result(),
        bytes=sum(file.stat().st_size for file in files),
        rows=tally.rows,
        left_out=dict(+tally.left_out),
        tokens=int(corpus.counts.sum()),
        distinct=len(corpus.ids),
    )
    if timeline.is_tied is not None:
        facts["tied"] = round(share_tied(corpus.tokens, timeline.is_tied), 4)
    if catalogue:
        facts["catalogue_sha256"] = catalogue
    if not facts["tokens"] and facts["left_out"]:
        raise BadInput(f"The corpus has no words. {describe_reading(facts)}")
    if tokenizer.name == "whitespace" and is_text:
        refuse_unsegmented(corpus)

    config = config.with_defaults(pick(corpus, config, timeline))
    min_count, stop_words = config.min_count or 1, set(map(tokenizer.normalize, config.stop_words))
    if config.phrases:
        known = [word for word in parent.vocabulary.all if JOINER in word] if parent else []
        join_phrases(
            corpus, min_count=min_count, stop_words=stop_words, known=known, rules=tokenizer.rules, group=sharing
        )
    features = read_features(workspace / FEATURES, corpus.ids, tokenizer, parent) if catalogue and corpus.ids else None
    as_read = corpus.tokens.copy() if config.is_log else None  # for the keys of the items that are dropped
    with _telling_of_left_out(tally):
        vocabulary = choose_vocabulary(
            corpus,
            min_count=min_count,
            max_vocab=config.max_vocab,
            stop_words=stop_words,
            parent=parent,
            described=features.keys if features else (),
            group=sharing,
            ties_by_word=config.ordered is False,
        )
    if as_read is not None:
        timeline = timeline._replace(rare_keys=list(map(corpus.words.__getitem__, as_read[corpus.tokens == DROPPED])))
    if timeline.seconds is not None:
        timeline = timeline._replace(period=find_period(corpus.tokens, timeline.seconds, parent))
    if config.ordered is False:
        shuffle_lines(corpus.tokens, config.seed)
    if config.objective == "softmax" and len(vocabulary.words) > MAX_SOFTMAX_WORDS:
        raise TooLarge(
            f"The full softmax takes up to {MAX_SOFTMAX_WORDS:,} words, and this vocabulary has "
            f"{len(vocabulary.words):,}. Use the objective `negative`, or set max_vocab."
        )
    config = config.model_copy(update={"tokenizer": tokenizer.name, "lowercase": tokenizer.lowercase})
    return PreparedCorpus(
        corpus.tokens,
        vocabulary,
        tokenizer,
        facts,
        config,
        is_text=is_text,
        features=features,
        timeline=timeline,
        notes=notes,
    )


@contextmanager
def _telling_of_left_out(tally: Tally) -> Iterator[None]:
    """Where too little is left to train on, the rows that were left out are the likelier cause."""
    try:
        yield
    except BadInput as error:
        causes = [f"{count:,} of {tally.rows:,} rows {reason}." for reason, count in (+tally.left_out).most_common(3)]
        if isinstance(error, TooLarge) or not causes:
            raise
        raise BadInput(" ".join([*causes, "Check the columns that were named.", error.message])) from None


def _read_lines(
    workspace: Path,
    sources: Sequence[Source],
    config: TrainConfig,
    parent: Version | None,
    report: Callable[[float], None],
    sharing: ProcessGroup,
) -> _Read:
    blocks = read_blocks(workspace, sources, config, report, _tokenizer(config, parent, has_tokens=False))
    tokenizer = _tokenizer(config, parent, has_tokens=blocks.are_tokens)
    corpus = encode(own_share(blocks.stream, sharing), tokenizer, workspace)
    outliers = Outliers(corpus, NO_TIMELINE, blocks.tally.left_out)
    if config.is_log:
        outliers.bound(session_names=lambda numbers: [f"number {number + 1:,}" for number in numbers])
    notes = [*_filler_notes(blocks.fillers), *outliers.notes]
    return _Read(corpus, tokenizer, not blocks.are_tokens, blocks.tally, outliers.timeline, notes)


def _read_log(
    workspace: Path,
    sources: Sequence[Source],
    config: TrainConfig,
    parent: Version | None,
    report: Callable[[float], None],
) -> _Read:
    tally, tokenizer = Tally(), _tokenizer(config, parent, has_tokens=True)
    with read_log(workspace, sources, config, report, tally) as log:
        corpus, timeline = encode_log(log, tokenizer, workspace)
        outliers = Outliers(corpus, timeline, tally.left_out)
        outliers.bound(session_names=lambda numbers: log.session_names().take(numbers).to_pylist())
        outliers.bound_customers(names=lambda numbers: log.customer_names().take(numbers).to_pylist())
    return _Read(corpus, tokenizer, False, tally, outliers.timeline, [*_filler_notes(log.fillers), *outliers.notes])


def _filler_notes(fillers: Counter[str]) -> list[Note]:
    found = " and ".join(f"{filler!r} ({count:,} times)" for filler, count in fillers.items())
    return [Note(code="left_out", message=f"Left out the padding or placeholders of its lists: {found}.")] * bool(found)


def _tokenizer(config: TrainConfig, parent: Version | None, has_tokens: bool) -> Tokenizer:
    """Tokens that come ready cut are only normalised. A parent's tokenizer stays, as it also reads the queries."""
    imported = parent.tokenizer if parent and parent.is_imported else None
    name = "whitespace" if has_tokens and (imported or not parent) else config.tokenizer
    return Tokenizer(
        name=name,
        lowercase=name != "whitespace" if config.lowercase is None else config.lowercase,
        phrases=config.phrases or bool(imported and imported.phrases),
        rules=parent.tokenizer.rules if parent and not imported else RULES,
    )


def _sha256(files: Sequence[Path]) -> str:
    """Of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()
