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
from wordkin.text.tokenizer import JOINER, Tokenizer
from wordkin.versions.manifest import CorpusFacts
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
    as_typed = not sources or config.session_column is not None
    # Tokens that come ready cut are only normalised. A parent's tokenizer stays, as it also reads the queries.
    name = "whitespace" if as_typed and not parent else config.tokenizer
    tokenizer = Tokenizer(name, name != "whitespace" if config.lowercase is None else config.lowercase, config.phrases)
    files = [workspace / source["path"] for source in sources] or [workspace / SENTENCES]
    with ThreadPoolExecutor(1) as background:
        sha256 = background.submit(_sha256, files)
        blocks = own_share(read_blocks(workspace, sources, config, report), group)
        corpus = encode(blocks, tokenizer, workspace)
    if group.size > 1:
        asked = config.model_dump_json(exclude={"threads"})
        if len(set(group.gather_bytes((sha256.result() + asked).encode()))) > 1:
            raise BadInput("The ranks were given different corpora or options. Give each the same.")
        agree_on_ids(corpus, group)
    size = sum(file.stat().st_size for file in files)
    facts = CorpusFacts(sha256=sha256.result(), bytes=size, tokens=int(corpus.counts.sum()), distinct=len(corpus.ids))
    if name == "whitespace" and not as_typed:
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
    config = config.model_copy(update={**picked, "tokenizer": name, "lowercase": tokenizer.lowercase})
    return PreparedCorpus(
        tokens=corpus.tokens,
        vocabulary=vocabulary,
        tokenizer=tokenizer,
        facts=facts,
        config=config,
        picked=sorted(picked),
    )


def _sha256(files: Sequence[Path]) -> str:
    """Of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()
