"""What `manifest.json` holds. docs/formats.md describes it."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

FORMAT = 3
TIES_IN_DOUBT = 0.2, 0.98  # between these values of `CorpusFacts.tied`, a run tries both values of `ordered`


class Note(TypedDict):
    """Something that a result's reader should know. `code` is for programs."""

    code: str
    message: str
    word: NotRequired[str]  # that it is about


class TokenizerSettings(TypedDict):
    name: str
    lowercase: bool
    phrases: bool
    rules: NotRequired[int]  # format 1 has none, and was read by rules 1


class CorpusFacts(TypedDict):
    sha256: str
    bytes: int
    rows: NotRequired[int]
    left_out: NotRequired[dict[str, int]]  # rows, by reason
    tokens: int
    distinct: int
    tied: NotRequired[float]  # the share of a log's events that have the time of the one before them
    catalogue_sha256: NotRequired[str]  # of the run's snapshot of the feature columns


def describe_reading(corpus: CorpusFacts) -> str:
    sentence = f"Read {_rows(corpus.get('rows', 0))} and {corpus['tokens']:,} tokens."
    if left_out := corpus.get("left_out"):
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in left_out.items())
        sentence += f" Left out {_rows(sum(left_out.values()))}: those that {reasons}."
    return sentence


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


class Skipped(TypedDict):
    """A row of an imported file that was left out."""

    row: int
    key: str
    reason: str


class HashedNgrams(TypedDict):
    """The lengths, in characters, of the n-grams that fastText hashes into the rows of `ngram_vectors`."""

    shortest: int
    longest: int


class ImportFacts(TypedDict):
    format: str
    skipped_count: int
    skipped: list[Skipped]
    columns: NotRequired[list[str]]  # of a table: the keys', and then the vectors'


class Alignment(TypedDict):
    """`fit` is the mean cosine between the two versions' vectors for the `anchors`, after the rotation."""

    onto: str | None
    anchors: NotRequired[int]
    fit: NotRequired[float]
    reason: NotRequired[str]


class CheckResult(TypedDict):
    name: str
    score: float | None
    live_score: float | None
    coverage: float
    passed: bool
    detail: str
    safeguard: NotRequired[bool]  # true for Wordkin's own checks, and absent from a user's


def safeguard_result(
    name: str, passed: bool, detail: str, score: float | None = None, live_score: float | None = None
) -> CheckResult:
    return CheckResult(
        name=name, score=score, live_score=live_score, coverage=1, passed=passed, detail=detail, safeguard=True
    )


Verdict = Literal["sound", "shuffled", "untrained", "unjudged"]


class Fitness(TypedDict):
    """What a sample of `pairs` of nearby words shows of the corpus (`structure`) and of the vectors (`score`)."""

    verdict: Verdict
    pairs: int
    structure: float
    score: float
    live_score: float | None


class GateReport(TypedDict):
    passed: bool
    against: str | None
    checks: list[CheckResult]


class RankingScores(TypedDict):
    """`coverage` is the share of the model's items that were recommended at all."""

    hit_rate: float
    mrr: float
    coverage: float


class CustomerScore(TypedDict):
    """With each customer's history. `own_frequent` is the same score for their own most frequent items."""

    cases: int
    score: float
    own_frequent: float


class CustomerScores(TypedDict):
    """The hit rate for a `cart`'s next item, and the precision for a whole `next_session`."""

    cart: CustomerScore
    next_session: CustomerScore


class NextItemScores(RankingScores):
    """How often the item that came next was among the top `k`, over `cases` events."""

    k: int
    cases: int
    baselines: dict[str, RankingScores]  # `popular` and `counts`
    customers: NotRequired[CustomerScores]


class HoldoutScores(NextItemScores):
    """Without repeats. Format 2 has no `with_repeats`, and its own scores are with them."""

    with_repeats: NotRequired[NextItemScores]


class Match(TypedDict):
    """Two versions' hit rates on the same held-out events, which neither had seen, and the error of their difference."""

    against: str
    cases: int
    hit_rate: float
    live_hit_rate: float
    standard_error: float


class Period(TypedDict):
    """When a log starts and ends, in seconds since 1970."""

    start: int
    end: int


class Blend(TypedDict):
    """Each item of a session weighs `fading` times the one after it. Unless `ordered`, all weigh alike."""

    ordered: bool
    fading: float
    weights: dict[str, float]


class HistoryBlends(TypedDict):
    """For a customer's history with a session so far, and with none."""

    cart: Blend
    next_session: Blend


class IndexFacts(TypedDict):
    """`recall` is the share of the exact top 10 that it finds, for words on which `probes` was not chosen."""

    clusters: int
    probes: int
    recall: float
    recall_with_floor: NotRequired[float]  # where the version has a floor on counts


class Floor(TypedDict):
    """Unless a query says otherwise, words answer it only if they were seen a `share` as often as the word asked about.

    That floor is kept between the counts `least` and `most`.
    """

    share: float
    least: int
    most: int


class FileFacts(TypedDict):
    bytes: int
    crc32: int


class Manifest(TypedDict, total=False):
    format: int
    wordkin: str
    created: str
    words: int
    dim: int
    tokenizer: TokenizerSettings
    config: dict[str, Any]
    picked: list[str]
    corpus: CorpusFacts
    inherited_tokens: int
    loss: list[float]
    untrained_loss: float
    seconds: float
    trained_with: str
    ranks: int
    bytes_exchanged: int
    resumed_after_epoch: int
    floor: Floor  # of a version that a tokenizer read from text
    blend: Blend  # of a session model
    counts_blend: Blend  # of the baseline
    history_blends: HistoryBlends
    holdout: HoldoutScores
    match: Match
    period: Period  # of a log with calendar times
    active_days: int
    parent: str | None
    parent_was_live: bool  # when the run was asked for, or when its alias was followed
    job: str | None
    imported: ImportFacts
    hashed_ngrams: HashedNgrams
    alignment: Alignment
    refresh_vectors: str
    fitness: Fitness
    gate: GateReport
    index: IndexFacts  # of one that was built as it was published
    went_live: bool
    files: dict[str, FileFacts]


def is_ruined(manifest: Manifest) -> bool:
    return manifest.get("fitness", {}).get("verdict") in ("shuffled", "untrained")


def is_of_log(manifest: Manifest) -> bool:
    """Whether its keys are ids and its counts are events."""
    return bool(manifest.get("config", {}).get("item_column")) or "blend" in manifest
