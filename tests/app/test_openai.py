import numpy as np
import openai
import pytest

from tests.harness.processes import Server
from tests.support import named, plant


def client_of(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)


def test_a_client_can_list_the_models_and_leave_the_format_null(server):
    client = client_of(server)
    assert "default" in [model.id for model in client.models.list()] and client.models.retrieve("default").created
    answer = server.post("/v1/embeddings", json={"input": "east", "encoding_format": None}).json()
    assert answer["data"][0]["embedding"] == [1, 0]


@pytest.mark.parametrize(
    ("asked", "kind", "param"),
    [
        ({"input": []}, openai.BadRequestError, "input"),
        ({"input": [[1, 2]]}, openai.BadRequestError, "input"),
        ({"input": "east", "dimensions": 9}, openai.BadRequestError, "dimensions"),
        ({"input": "east", "encoding_format": "int8"}, openai.BadRequestError, "encoding_format"),
        ({"input": "east", "model": "nothing"}, openai.NotFoundError, "model"),
    ],
)
def test_bad_input_has_openais_form(server, asked, kind, param):
    with pytest.raises(kind) as caught:
        client_of(server).embeddings.create(**{"model": "default"} | asked)
    assert (caught.value.type, caught.value.param) == ("invalid_request_error", param)


def test_every_text_with_no_known_word_is_listed(server):
    with pytest.raises(openai.BadRequestError, match=r"0 \(.?'---.?'\), 2 \(.?'eats.?'\)") as caught:
        client_of(server).embeddings.create(model="default", input=["---", "east", "eats"])
    assert caught.value.param == "input" and caught.value.response.json()["texts"] == [0, 2]


def test_placeholders_are_marked_stable_and_unrelated(tmp_path):
    with Server(tmp_path, "--no-trainer", embed_placeholders=True) as server:
        plant(server.models, named(np.random.default_rng(0).normal(size=(5, 400))))
        data = client_of(server).embeddings.create(model="default", input=["w1", "---", "----", "", "---"]).data
    vectors = np.array([entry.embedding for entry in data])
    assert [getattr(entry, "placeholder", False) for entry in data] == [False, True, True, True, True]
    assert np.array_equal(vectors[1], vectors[4]) and np.allclose(vectors[:4] @ vectors[:4].T, np.eye(4), atol=0.2)
