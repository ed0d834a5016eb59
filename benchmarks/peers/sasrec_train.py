"""Train RecTools' SASRec: LOG CASES EPOCHS. Prints the seconds of an epoch, and the hit rate at 20 after the last."""

import sys
import time

import pandas as pd
from rectools.dataset import Dataset
from rectools.models import SASRecModel

log, cases, epochs = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2]), int(sys.argv[3])


def dataset(sessions, items):
    times = pd.to_datetime(range(len(items)), unit="s")
    return Dataset.construct(pd.DataFrame({"user_id": sessions, "item_id": items, "weight": 1, "datetime": times}))


# Far quicker than its defaults, which are 256 numbers, 100 items and a full softmax. Few of the sessions are longer.
sizes = {"n_factors": 64, "n_heads": 1, "session_max_len": 10}
model = SASRecModel(**sizes, loss="sampled_softmax", n_negatives=64, lr=0.003, epochs=epochs)
began = time.perf_counter()
model.fit(dataset(log["session"], log["item"]))
seconds = (time.perf_counter() - began) / epochs

seen = cases["prefix"].str.split().explode().astype(int)
asked = dataset(seen.index, seen.to_numpy())
lists = model.recommend(cases.index, asked, k=20, filter_viewed=False, on_unsupported_targets="ignore")
print(seconds, (lists["item_id"].to_numpy() == cases["target"][lists["user_id"]].to_numpy()).sum() / len(cases))
