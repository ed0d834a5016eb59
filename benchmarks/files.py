"""Work on whole models, through every interface: export, import, evaluate and compare."""

import shutil
from functools import partial

import wordkin
from benchmarks.measure import once, peer, wordkin_command
from benchmarks.serving import own_server
from benchmarks.trainers import analogies, fresh
from benchmarks.vectors import SIZES, stored
from wordkin.formats.writers import FORMATS
from wordkin.store.registry import Store

# A table of every word's neighbours grows with the square of the words.
_BOTH = "word2vec-binary", "word2vec-text", "parquet", "projector", "wordkin", "synonyms"
_KINDS = {"small": (*_BOTH, "neighbors"), "large": _BOTH}


def files(bench):
    for name, size in SIZES.items():
        bench.grid(f"Whole models, {size}")
        model, path = stored(bench, name)
        with own_server(bench, name) as server:
            for kind in _KINDS[name]:
                _convert(bench, size, model, path, server, kind)
            _evaluate(bench, size, model, path, server)
            _compare(bench, size, model, server)


def _show(bench, what, size, ours, theirs=None):
    """`ours` is by Python, command line and HTTP. gensim's call alone stands against the first and the last."""
    call = theirs and float(theirs.output.split()[-1])
    times = zip(ours, (call, theirs.seconds, call), strict=True) if theirs else ([own] for own in ours)
    bench.cells(what, size, *times)


def _convert(bench, size, model, path, server, kind):
    file, has_peer = bench.work / f"vectors{FORMATS[kind].suffix}", kind.startswith("word2vec")

    def download():
        with server.http.stream("GET", f"/models/{model.ref}/export?format={kind}") as response, file.open("wb") as out:
            out.writelines(response.raise_for_status().iter_raw())

    def upload(name):
        with file.open("rb") as source:
            server.post(f"/models/{name}/import", content=iter(partial(source.read, 1 << 20), b"")).raise_for_status()

    def exported(export):
        file.unlink(missing_ok=True)
        return once(export)

    def imported(load):
        seconds = once(partial(load, name := fresh()))
        shutil.rmtree(Store().folder(name))
        return seconds

    theirs = peer("gensim_convert", path, file) if has_peer else None
    command = partial(wordkin_command, "export", file, "--format", kind, "--model", model.ref)
    _show(
        bench,
        f"Export, {kind}",
        size,
        list(map(exported, [partial(model.export, file, kind), command, download])),
        theirs,
    )
    if has_peer or kind == "wordkin":
        loads = partial(wordkin.import_vectors, file), partial(wordkin_command, "import", file, "--model"), upload
        _show(
            bench,
            f"Import, {kind}",
            size,
            list(map(imported, loads)),
            peer("gensim_convert", file) if has_peer else None,
        )
    file.unlink()


def _evaluate(bench, size, model, path, server):
    questions = bench.data / "eval/questions-words.txt"
    accuracy, theirs = analogies(bench, model)["accuracy"], peer("gensim_evaluate", path, questions)
    if abs(accuracy - float(theirs.output.split()[0])) > 1e-3:
        raise RuntimeError(f"Wordkin scores {accuracy}, and gensim {theirs.output}")
    body = {"files": {"questions": questions.read_text()}, "restrict_vocab": 30_000}
    ours = (
        lambda: analogies(bench, model),
        lambda: wordkin_command("evaluate", questions, "--restrict-vocab", 30_000, "--model", model.ref),
        lambda: server.post("/evaluate", json=body).raise_for_status(),
    )
    _show(bench, "Evaluate 19,544 analogies", size, list(map(once, ours)), theirs)


def _compare(bench, size, model, server):
    """With itself, which takes the same work as with any other version of the same words."""
    ours = (
        lambda: model.compare(model),
        lambda: wordkin_command("compare", model.ref, model.ref),
        lambda: server.get("/compare", params={"old": model.ref, "new": model.ref}).raise_for_status(),
    )
    _show(bench, "Compare", size, list(map(once, ours)))
