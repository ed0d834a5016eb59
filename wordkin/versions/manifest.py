"""What `manifest.json` holds. docs/formats.md describes it."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

FORMAT = 1


class TokenizerSettings(TypedDict):
    name: str
    lowercase: bool
    phrases: bool


class CorpusFacts(TypedDict):
    sha256: str
    bytes: int
    tokens: int
    distinct: int


class Skipped(TypedDict):
    """A row of an imported file that was left out."""

    row: int
    key: str
    reason: str


class ImportFacts(TypedDict):
    format: str
    skipped_count: int
    skipped: list[Skipped]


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
    parent: str | None
    job: str | None
    imported: ImportFacts
    alignment: Alignment
    refresh_vectors: str
    fitness: Fitness
    gate: GateReport
    went_live: bool
    files: dict[str, FileFacts]
