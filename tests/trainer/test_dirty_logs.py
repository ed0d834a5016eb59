"""Repeated rows, placeholders, padding and bots: what is left of them once a log is read, and what the result says."""

import json

import numpy as np
import pytest

import wordkin
from tests.support import LOG, as_log, browsing, run_json, words_of, write
from tests.trainer.reading import counts, lines_of, read
from wordkin.config import TrainConfig
from wordkin_trainer.architectures.order import pick_ordered
from wordkin_trainer.corpus.logs import without_reloads
from wordkin_trainer.corpus.prepare import prepare

TIMED = LOG | {"time_column": "at"}
DAY, NEW_YEAR = 86_400, 1_704_067_200


def read_files(folder, *contents, **options):
    sources = [{"path": write(folder / f"{at}.csv", text).name, "name": "log"} for at, text in enumerate(contents)]
    return prepare(folder, sources, TrainConfig.parse(options))


def test_a_timed_row_counts_once_only_if_every_column_matches(tmp_path):
    first = "session,item,at,kind\n1,a,5,view\n1,b,6,view\n"
    overlapping = "kind,at,item,session\nview,6,b,1\nbuy,6,b,1\nview,7,b,1\n"
    corpus = read_files(tmp_path, first, overlapping, **TIMED)
    assert (lines_of(corpus), corpus.facts["left_out"]) == ([list("abbb")], {"repeat another row": 1})


def test_a_column_that_cannot_be_read_is_no_obstacle(tmp_path):
    rows = [{"session": 1, "item": item, "at": at, "device": {"os": [{"a": 1}]}} for at, item in enumerate("ab")]
    corpus = read(tmp_path, "\n".join(map(json.dumps, rows * 2)), "log.jsonl", **TIMED)
    assert (lines_of(corpus), corpus.facts["rows"]) == ([["a", "b"]], 4)


def test_without_times_only_a_whole_repeated_file_counts_once(tmp_path):
    sessions = [[*items, items[-1], items[0]] for items in browsing(200)]
    log = as_log(sessions)
    assert lines_of(read_files(tmp_path, log, **LOG)) == sessions
    for twice in ([log, log], [log + log]):
        corpus = read_files(tmp_path, *twice, **LOG)
        assert lines_of(corpus) == sessions and corpus.facts["left_out"]["repeat a whole file"] == log.count("\n") - 1


def test_reloads_count_once():
    tokens = np.array([0, 0, 1, -2, 1, 0, -1, 0, 2, -1], np.int32)
    assert without_reloads(tokens, True).tolist() == [0, -2, 1, -2, -2, 0, -1, 0, 2, -1]
    assert without_reloads(tokens, False).tolist() == [0, -2, 1, -2, -2, -2, -1, 0, 2, -1]


def test_a_placeholder_is_no_item_unless_the_nulls_are_named(tmp_path):
    log = as_log([["a", "(not set)", "b"], ["(not set)", "a", "NA"]])
    corpus = read(tmp_path, log, "log.csv", **LOG)
    assert lines_of(corpus) == [["a", "b"], ["a", "NA"]]
    assert corpus.facts["left_out"] == {"have the placeholder '(not set)' as their item": 2}
    assert "(not set)" in counts(read(tmp_path, log, "log.csv", **LOG, null_values=["NULL"]))


@pytest.mark.parametrize("options", [{"text_column": "item"}, LOG])
@pytest.mark.parametrize(
    ("lists", "is_padded"),
    [
        ([[1, 2, 0, 0], [2, 3, 4, 0], [1, 2, 3, 4]], True),
        ([[0, 0, 1, 2], [0, 2, 3, 4]], True),
        ([[1, 2, 0, 0], [2, 0, 4, 1]], False),
        ([[1, 2, 0, 0], [2, 3, 0]], False),
    ],
)
def test_zero_is_padding_only_where_it_fills_lists_to_one_length(tmp_path, options, lists, is_padded):
    rows = "\n".join(json.dumps({"session": at, "item": items}) for at, items in enumerate(lists))
    corpus = read(tmp_path, rows, "log.jsonl", **options)
    assert lines_of(corpus) == [[str(item) for item in items if item or not is_padded] for items in lists]
    assert bool(corpus.notes) == is_padded


@pytest.mark.parametrize(("key", "left"), [("unknown", None), ("CARRIER-BAG", 1)])
def test_an_item_with_an_implausible_share_is_named_and_bounded(tmp_path, key, left):
    corpus = read(tmp_path, as_log([[*items, key] for items in browsing(400)]), "log.csv", **LOG)
    found = counts(corpus)
    assert found.pop(key, None) == (left and max(found.values()) + left)
    assert [(note["code"], note["word"]) for note in corpus.notes] == [("outsized_item", key)]


def test_a_bot_decides_nothing_and_is_named_only_in_the_result(tmp_path, models):
    pages = [f"a{aisle}i0" for aisle in range(20)]
    bot = "".join(f"bot-7f3,{item}\n" for page in pages * 100 for item in (page, "spam"))
    log = write(tmp_path / "log.csv", as_log(browsing()) + bot)
    done, model = run_json("train", log, "--session-column=session", "--item-column=item"), wordkin.load()
    assert "'bot-7f3' (4,000 events)" in done["message"]
    assert not any("spam" in words_of(found) for found in model.recommend_batch([[], *([page] for page in pages)], k=5))
    assert not any(b"bot-7f3" in path.read_bytes() for path in (models / "default").rglob("*") if path.is_file())


@pytest.mark.parametrize("unit", [1, 1000, 10**6])
def test_one_row_from_the_future_does_not_move_the_logs_end(tmp_path, unit):
    times = [0, *range(NEW_YEAR, NEW_YEAR + 50 * DAY + 1, DAY // 4), NEW_YEAR + 900 * DAY]
    log = "session,item,at\n" + "".join(f"{at // 3},{at % 7},{time * unit}\n" for at, time in enumerate(times))
    assert read(tmp_path, log, "log.csv", **TIMED).timeline.period == {"start": NEW_YEAR, "end": NEW_YEAR + 50 * DAY}


def test_times_that_are_no_dates_give_no_period(tmp_path):
    assert read(tmp_path, "session,item,at\n1,a,1\n1,b,2\n", "log.csv", **TIMED).timeline.period is None


@pytest.mark.parametrize("drifts", [True, False])
def test_where_many_times_tie_both_orders_are_tried(tmp_path, drifts):
    """Long histories whose taste drifts are sequences. Baskets in which only the rows of one time are sorted are not."""
    rng, rows = np.random.default_rng(0), []
    for session in range(300):
        first = rng.integers(20 if drifts else 200) * 30
        items = (
            (first + rng.integers(30) + rng.integers(1, 3, 60).cumsum()) % 600
            if drifts
            else first + rng.permutation(14)[:12]
        )
        rows += [f"{session},{item},{at}\n" for at, part in enumerate(items.reshape(-1, 3)) for item in sorted(part)]

    def pick(corpus, config, timeline):
        return {"ordered": pick_ordered(corpus, timeline), "min_count": 1}

    source = {"path": write(tmp_path / "log.csv", "session,item,at\n" + "".join(rows)).name, "name": "log"}
    assert prepare(tmp_path, [source], TrainConfig.parse(TIMED), pick=pick).config.ordered is drifts


def test_a_session_id_that_customers_share_is_one_for_each_and_a_guest_may_sign_in(tmp_path):
    log = "session,item,who\n1,a,ann\n1,b,ann\n1,c,bo\n1,d,bo\n2,e,\n2,f,bo\n3,g,\n"
    corpus = read(tmp_path, log, "log.csv", **LOG, customer_column="who")
    assert lines_of(corpus) == [["a", "b"], ["c", "d"], ["e", "f"], ["g"]]
    assert corpus.timeline.customers.tolist() == [0, 1, 1, -1]
