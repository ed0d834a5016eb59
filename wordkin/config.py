"""The training options, in groups. `TrainConfig` joins them flat, as the flags, the body, the manifest and the form."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ValidationError,
    field_validator,
    model_validator,
)

from wordkin.errors import BadInput
from wordkin.options import DEFAULT_NULLS, Analogy, Promotion, RatedPair, TableOptions, delimiter_named, encoding_named

MAX_SOFTMAX_WORDS = 20_000
MAX_POSITIONAL_WINDOW = 16
MAX_QUESTIONS = 100_000  # analogies or rated pairs, of one check or one request


def _failing_fast(schema: Any) -> Any:
    """Makes every list stop at its first bad item. Pydantic would make an error of each, at a kilobyte apiece."""
    if isinstance(schema, dict) and schema.get("type") in ("list", "tuple", "dict"):
        schema["fail_fast"] = True
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list | tuple) else ():
        _failing_fast(part)
    return schema


class StrictModel(BaseModel):
    """Unknown fields are an error, which names the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.__pydantic_fields__:
                close = difflib.get_close_matches(_GENSIM_NAMES.get(name, str(name)[:80]), cls.__pydantic_fields__, 1)
                raise ValueError(f"Unknown option {name!r:.80}." + (f" Did you mean {close[0]!r}?" if close else ""))
        return given

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return _failing_fast(handler(source))

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(dict(given))
        except ValidationError as error:
            raise bad_input(error.errors()) from None


_GENSIM_NAMES = {"vector_size": "dim", "alpha": "learning_rate", "workers": "threads", "sg": "architecture"}


def bad_input(errors: Sequence[Mapping[str, Any]]) -> BadInput:
    """Pydantic's errors as sentences, with the option that the first one is of."""

    def path(error: Mapping[str, Any]) -> list[str]:
        return [str(part) for part in error["loc"] if part not in ("body", "query", "path", "header")]

    def sentence(error: Mapping[str, Any]) -> str:
        place = ".".join(path(error))
        message = error["msg"].removeprefix("Value error, ").rstrip()
        if error["type"] == "json_invalid":
            return f"The body is not valid JSON: {error['ctx']['error']}."
        return (f"{place}: " if place else "") + message + ("" if message.endswith((".", "?")) else ".")

    return BadInput(" ".join(map(sentence, errors[:5])), option=next(iter(path(errors[0])), None))


class Check(StrictModel):
    """A test that a new version must pass to go live. Give one of `pairs`, `analogies` and `word`."""

    name: str | None = Field(None, description="What the report calls it.")
    pairs: list[RatedPair] | None = Field(
        None, min_length=3, max_length=MAX_QUESTIONS, description="Scored by Spearman's rho."
    )
    analogies: list[Analogy] | None = Field(
        None, min_length=1, max_length=MAX_QUESTIONS, description="Scored by the share answered right."
    )
    word: str | None = Field(None, description="Scored by the share of `neighbors` among this word's `k` nearest.")
    neighbors: list[str] | None = Field(None, min_length=1, max_length=1000)
    k: int = Field(10, ge=1, le=1000)
    floor: float | None = Field(None, ge=-1, le=1, description="The lowest score that passes.")
    max_drop: float | None = Field(None, ge=0, le=2, description="How far under the live version's score passes.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = sum(part is not None for part in (self.pairs, self.analogies, self.word))
        if kinds != 1 or (self.word is None) != (self.neighbors is None):
            raise ValueError("A check has `pairs`, or `analogies`, or `word` with `neighbors`.")
        if self.floor is None and self.max_drop is None:
            raise ValueError("A check needs a `floor`, a `max_drop` or both.")
        return self


_COMMON: dict[str, Any] = {"common": True}  # the web form shows these, and folds the rest away
Column = Annotated[str, Field(min_length=1)]


class TrainingOptions(StrictModel):
    """For every kind of model."""

    architecture: Literal["skipgram", "cbow", "session"] | None = Field(
        None,
        description="Predict the window from its centre, the centre from its window, or a session's next item. "
        "Unset: session for an event log, else skipgram.",
    )
    dim: int = Field(100, ge=1, le=1024, description="Numbers in each vector.", json_schema_extra=_COMMON)
    epochs: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Passes. Unset: picked from the corpus's size, or on held-out sessions.",
        json_schema_extra=_COMMON,
    )
    learning_rate: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The first rate, which falls to 0. Unset: 0.05, 0.075 for CBOW, half of those for hierarchical, or 0.1 for session.",
    )
    continue_from: str | None = Field(None, description="A version to start from, as name or name@3.")
    seed: int = Field(1, ge=0, lt=2**53, description="With one thread, a seed gives the same bytes each time.")
    threads: int | None = Field(None, ge=1, le=1024, description="Unset: one for each core.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where to train.")
    engine: Literal["auto", "torch"] = Field("auto", description="The fast kernels, or the PyTorch reference.")


class ReadingOptions(StrictModel):
    """How files become words, or a log's rows become sessions."""

    min_count: int | None = Field(
        None,
        ge=1,
        le=2**53,
        description="Drop words seen less often. Unset: picked from the corpus's size.",
        json_schema_extra=_COMMON,
    )
    max_vocab: int | None = Field(None, ge=2, le=2**31, description="Keep only this many of the most frequent words.")
    tokenizer: Literal["words", "whitespace", "korean"] = Field(
        "words", description="Words without punctuation, tokens as typed, or morphemes.", json_schema_extra=_COMMON
    )
    lowercase: bool | None = Field(None, description="Unset: on, except where tokens are taken as typed.")
    stop_words: list[str] = Field([], max_length=100_000, description="Words to leave out.")
    encoding: str = Field("utf-8", description="Of corpus files that have no byte-order mark.")
    text_column: Column | None = Field(None, description="The column of a table that holds the text.")
    session_column: Column | None = Field(None, description="The column of an event log that names the session.")
    item_column: Column | None = Field(None, description="The column of an event log that names the item.")
    time_column: Column | None = Field(None, description="The column that orders a session. Unset: the file's order.")
    customer_column: Column | None = Field(
        None, description="The column of an event log that says who a session belongs to. It may be empty for guests."
    )
    time_format: str | None = Field(
        None, min_length=1, description="The time column's form, such as %y-%m-%d, for DuckDB's strptime."
    )
    delimiter: str | None = Field(
        None,
        min_length=1,
        max_length=8,
        description="What parts a table's cells, or `tab`, `space`, or `none` for plain text. Unset: worked out.",
    )
    header: bool | None = Field(
        None, description="False if a table's first row is data. Its columns are then 1, 2, ..."
    )
    null_values: list[str] = Field(
        list(DEFAULT_NULLS), max_length=100, description="Cells that mean no value. An empty one always does."
    )

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, name: str) -> str:
        return encoding_named(name)

    @field_validator("delimiter")
    @classmethod
    def _named_delimiter(cls, given: str | None) -> str | None:
        return delimiter_named(given)

    @field_validator("text_column", "session_column", "item_column", "time_column", "customer_column", mode="before")
    @classmethod
    def _numbered_column(cls, given: Any) -> Any:
        return str(given) if type(given) is int else given

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        if (self.session_column or self.item_column or self.time_column or self.customer_column) and (
            self.text_column or not (self.session_column and self.item_column)
        ):
            raise ValueError("An event log needs both session_column and item_column, and no text_column.")
        if self.time_format and not self.time_column:
            raise ValueError("time_format needs a time_column.")
        if self.delimiter == "none" and self.columns:
            raise ValueError("With delimiter none the corpus is plain text, which has no columns.")
        return self

    @property
    def columns(self) -> list[str]:
        """Those that are named: the text's, or else the session's, the item's, and any time's and customer's."""
        named = self.text_column, self.session_column, self.item_column, self.time_column, self.customer_column
        return [name for name in named if name]

    @property
    def table_options(self) -> TableOptions:
        return TableOptions(self.encoding, self.delimiter, self.header, self.null_values)


class Word2VecOptions(StrictModel):
    """For skip-gram and CBOW alone."""

    window: int = Field(
        5, ge=1, le=1000, description="The farthest that a context word lies, each way.", json_schema_extra=_COMMON
    )
    negatives: int | None = Field(
        None, ge=0, le=100, description="Noise words for each true pair. Unset: 20 with near passes, and otherwise 5."
    )
    sample: float | None = Field(
        None, ge=0, lt=1, description="Thin out words above this share; 0 is off. Unset: picked from the corpus's size."
    )
    weight_decay: float | None = Field(
        None,
        ge=0,
        le=1000,
        description="A pull of every row of W and W' towards zero; 0 is plain word2vec. Unset: picked from the corpus.",
    )
    noise_exponent: float = Field(0.75, ge=-2, le=2, description="Negatives are drawn by count to this power.")
    objective: Literal["negative", "hierarchical", "softmax"] = Field(
        "negative",
        description=f"Negative sampling, a Huffman tree, or the exact softmax (up to {MAX_SOFTMAX_WORDS:,} words).",
    )
    positional: bool = Field(False, description="Skip-gram with one W' for each offset.")
    subwords: bool = Field(False, description="Learn character n-grams, so that unseen words get vectors.")
    phrases: bool = Field(False, description="Join words that go together, as new_york.", json_schema_extra=_COMMON)

    @model_validator(mode="after")
    def _objective_agrees(self) -> Self:
        if self.negatives == 0 and self.objective == "negative":
            raise ValueError("negatives must be 1 or more, unless objective is hierarchical or softmax.")
        if self.positional and self.objective == "hierarchical":
            raise ValueError("positional can't be used with the objective hierarchical.")
        if self.positional and self.window > MAX_POSITIONAL_WINDOW:
            raise ValueError(f"A positional model has a W' for each offset: window is at most {MAX_POSITIONAL_WINDOW}.")
        return self

    @property
    def word2vec_options(self) -> list[str]:
        """Those that are set, and not merely turned off."""
        given = [name for name in WORD2VEC_OPTIONS if name in self.model_fields_set]
        return [name for name in given if getattr(self, name) is not None and getattr(self, name) is not False]


class SessionOptions(StrictModel):
    """For the session model alone."""

    ordered: bool | None = Field(
        None,
        description="False makes each session a basket. Unset: picked from the events' times, or by trying both.",
    )
    feature_columns: list[Column] = Field(
        [], max_length=20, description="Fields of the model's catalogue that take part in each item's vector."
    )

    @property
    def session_options(self) -> list[str]:
        """Those that are set."""
        return ["ordered"] * (self.ordered is not None) + ["feature_columns"] * bool(self.feature_columns)


class ReleaseOptions(StrictModel):
    """What happens to the version once it is trained."""

    promote: Promotion = Field("auto", description="Go live if the gate passes, in any case, or not at all.")
    checks: list[Check] = Field([], max_length=100, description="Tests that the new version must pass to go live.")
    align: bool = Field(True, description="Rotate the new version onto the live one's axes.")
    index: bool | None = Field(None, description="Build an approximate index. Unset: if the live version has one.")


WORD2VEC_OPTIONS = tuple(Word2VecOptions.model_fields)
# The headings of `--help` and of the options page.
OPTION_GROUPS: dict[str, type[StrictModel]] = {
    "Training": TrainingOptions,
    "Reading": ReadingOptions,
    "Word2vec": Word2VecOptions,
    "Session model": SessionOptions,
    "Release": ReleaseOptions,
}


# Pydantic lists the last base's fields first.
class TrainConfig(ReleaseOptions, SessionOptions, Word2VecOptions, ReadingOptions, TrainingOptions):
    """The options of a training run."""

    @model_validator(mode="after")
    def _architecture_agrees(self) -> Self:
        if self.positional and self.architecture == "cbow":
            raise ValueError("positional is a form of skip-gram, so it can't be used with cbow.")
        if self.architecture == "session" and (foreign := self.word2vec_options):
            raise ValueError(
                f"The session model has no option {foreign[0]}. Leave it out, or use architecture skipgram."
            )
        if self.session_options and (self.architecture not in ("session", None) or self.word2vec_options):
            raise ValueError(f"{self.session_options[0]} is an option of architecture session alone.")
        return self

    @property
    def session_options(self) -> list[str]:
        return super().session_options + ["customer_column"] * bool(self.customer_column)

    @property
    def is_log(self) -> bool:
        """Whether the corpus is sessions, on which the next item can be predicted."""
        return bool(self.session_column) or self.architecture == "session"

    def with_defaults(self, values: Mapping[str, Any]) -> Self:
        """A copy in which the options that are unset take these values."""
        return self.model_copy(update={name: value for name, value in values.items() if getattr(self, name) is None})

    def given(self) -> dict[str, Any]:
        """The options that the user set, as JSON values."""
        return self.model_dump(mode="json", include=self.model_fields_set & set(TrainConfig.model_fields))
