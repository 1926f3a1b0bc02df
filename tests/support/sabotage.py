"""Ways to harm a retraining."""

import numpy as np

from cabcast.core.serialization import Arrays, deserialize, serialize
from cabcast.operations import candidates, retraining
from cabcast.store import Store
from cabcast.store.models import find_checkpoints


def spoil_candidate(store, service, settings):
    """Train it, and scramble the network in its checkpoint, where a retraining will find it."""
    [candidate] = candidates.plan_retraining(store, service, settings, only_if_new=False)
    folder = find_checkpoints(store.root, candidate.service)
    earlier = folder.children()
    retraining.train_round(store, candidate, settings.rounds)
    [run] = [run for run in folder.children() if run not in earlier]
    random, spoiled = np.random.default_rng(0), 0
    for file in run.children():
        if (file.name.startswith("worker") or "winner" in file.name) and "final_weights" in (
            arrays := deserialize(file.read_bytes(), Arrays)
        ):
            weights = arrays["final_weights"]
            weights += random.normal(0, 1.5, weights.shape).astype(weights.dtype)
            file.write_bytes(serialize(arrays))
            spoiled += 1
    assert spoiled
    return candidate


def promote(url, candidate, verdict):
    """For a process that will be killed, which must be able to import it."""
    retraining.promote(Store(url), candidate, verdict)
