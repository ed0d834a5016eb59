"""gensim behind FastAPI, with the vectors that WORDKIN_PEER_FILE names. Run it with uvicorn."""

import os

import orjson
from fastapi import FastAPI, Response
from pydantic import BaseModel

from benchmarks.features import FEATURES
from benchmarks.peers.gensim_query import Peer

app, peer, features = FastAPI(), Peer(os.environ["WORDKIN_PEER_FILE"]), list(FEATURES.values())
peer.keyed.fill_norms()


class Body(BaseModel):
    words: list[str]


def answer(number, words):
    """By orjson, as FastAPI's own encoder would take longer than most answers."""
    return Response(orjson.dumps(features[number].peer(peer, words), option=orjson.OPT_SERIALIZE_NUMPY))


@app.get("/{number}/{word}")
def get(number: int, word: str):
    return answer(number, [word])


@app.post("/{number}")
def post(number: int, body: Body):
    return answer(number, body.words)


@app.get("/health")
def health():
    return {}
