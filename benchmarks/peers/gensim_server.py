"""gensim behind a plain FastAPI app, with the vectors that WORDKIN_PEER_FILE names. Run it with uvicorn."""

import os

from fastapi import FastAPI
from gensim.models import KeyedVectors
from pydantic import BaseModel

app = FastAPI()
vectors = KeyedVectors.load(os.environ["WORDKIN_PEER_FILE"], mmap="r")
vectors.fill_norms()


class Analogy(BaseModel):
    a: str
    b: str
    c: str


def ranked(found):
    return {"results": [{"word": word, "score": score} for word, score in found]}


@app.get("/vector/{word}")
def vector(word: str):
    return {"word": word, "vector": vectors[word].tolist()}


@app.get("/neighbors/{word}")
def neighbors(word: str, k: int = 10):
    return ranked(vectors.most_similar(word, topn=k))


@app.post("/analogy")
def analogy(body: Analogy):
    return ranked(vectors.most_similar([body.b, body.c], [body.a]))


@app.get("/health")
def health():
    return {}
