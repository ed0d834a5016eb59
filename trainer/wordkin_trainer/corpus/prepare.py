"""From a request to a corpus of ids, its vocabulary, and the options with nothing left unset."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from wordkin.arrays import Ints
from wordkin.config import MAX_SOFTMAX_WORDS, TrainConfig
from wordkin.errors import BadInput, TooLarge
from wordkin.runs.request import SENTENCES, Source
from wordkin.text.tokenizer import JOINER, RULES, Tokenizer
from wordkin.versions.manifest import CorpusFacts, describe_reading
from wordkin.versions.version import Version
from wordkin_trainer.corpus.defaults import pick_min_count, pick_training
from wordkin_trainer.corpus.ids import agree_on_ids, encode
from wordkin_trainer.corpus.phrases import join_phrases
from wordkin_trainer.corpus.sources import own_share, read_blocks
from wordkin_trainer.corpus.vocabulary import Vocabulary, choose_vocabulary, refuse_unsegmented
from wordkin_trainer.distributed.group import SINGLE_PROCESS, ProcessGroup


class PreparedCorpus(NamedTuple):
    tokens: Ints
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    facts: CorpusFacts
    config: TrainConfig
    picked: list[str]


def prepare(
    workspace: Path,
    sources: Sequence[Source],
    config: TrainConfig,
    *,
    parent: Version | None = None,
    report: Callable[[float], None] = lambda fraction: None,
    group: ProcessGroup = SINGLE_PROCESS,
) -> PreparedCorpus:
    files = [workspace / source["path"] for source in sources] or [workspace / SENTENCES]
    with ThreadPoolExecutor(1) as background:
        sha256 = background.submit(_sha256, files)
        blocks = read_blocks(workspace, sources, config, report)
        tokenizer = _tokenizer(config, parent, blocks.are_tokens)
        corpus = encode(own_share(blocks.stream, group), tokenizer, workspace)
    if group.size > 1:
        asked = config.model_dump_json(exclude={"threads"})
        if len(set(group.gather_bytes((sha256.result() + asked).encode()))) > 1:
            raise BadInput("The ranks were given different corpora or options. Give each the same.")
        agree_on_ids(corpus, group)
    facts = CorpusFacts(
        sha256=sha256.result(),
        bytes=sum(file.stat().st_size for file in files),
        rows=blocks.tally.rows,
        left_out=dict(+blocks.tally.left_out),
        tokens=int(corpus.counts.sum()),
        distinct=len(corpus.ids),
    )
    if not corpus.ids and facts["left_out"]:
        raise BadInput(f"The corpus has no words. {describe_reading(facts)}")
    if tokenizer.name == "whitespace" and not blocks.are_tokens:
        refuse_unsegmented(corpus)

    picked = {} if config.min_count else {"min_count": pick_min_count(corpus.counts)}
    min_count, stop_words = config.min_count or picked["min_count"], set(map(tokenizer.normalize, config.stop_words))
    if config.phrases:
        known = [word for word in parent.lexicon.keys.all if JOINER in word] if parent else []
        join_phrases(corpus, min_count=min_count, stop_words=stop_words, known=known, group=group)
    vocabulary = choose_vocabulary(
        corpus, min_count=min_count, max_vocab=config.max_vocab, stop_words=stop_words, parent=parent, group=group
    )
    if config.objective == "softmax" and len(vocabulary.words) > MAX_SOFTMAX_WORDS:
        raise TooLarge(
            f"The full softmax takes up to {MAX_SOFTMAX_WORDS:,} words, and this vocabulary has "
            f"{len(vocabulary.words):,}. Use the objective `negative`, or set max_vocab."
        )
    picked |= pick_training(config, vocabulary.counts)
    config = config.model_copy(update={**picked, "tokenizer": tokenizer.name, "lowercase": tokenizer.lowercase})
    return PreparedCorpus(
        tokens=corpus.tokens,
        vocabulary=vocabulary,
        tokenizer=tokenizer,
        facts=facts,
        config=config,
        picked=sorted(picked),
    )


def _tokenizer(config: TrainConfig, parent: Version | None, has_tokens: bool) -> Tokenizer:
    """Tokens that come ready cut are only normalised. A parent's tokenizer stays, as it also reads the queries."""
    name = "whitespace" if has_tokens and not parent else config.tokenizer
    return Tokenizer(
        name=name,
        lowercase=name != "whitespace" if config.lowercase is None else config.lowercase,
        phrases=config.phrases,
        rules=parent.lexicon.tokenizer.rules if parent else RULES,
    )


def _sha256(files: Sequence[Path]) -> str:
    """Of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()
