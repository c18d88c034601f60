"""An example to try at once: the Wisconsin breast cancer data that scikit-learn ships.

One bag holds only malignant tumours. Of the other, the fit is told only the malignant share.
"""

import json
import time

import numpy as np
from sklearn.datasets import load_breast_cancer

from meanmap.app.errors import NotFound
from meanmap.app.settings import Limits
from meanmap.app.store import bags, models, uploads, versions
from meanmap.app.store.database import Database
from meanmap.app.store.queue import FitQueue
from meanmap.core.bags.proportions import Proportions
from meanmap.core.features.table import Table
from meanmap.core.options import FitOptions

MODEL = "demo"
EXAMPLE = {"radius": 18.0, "texture": 22.0, "smoothness": 0.1, "concavity": 0.16}


def load(database: Database, limits: Limits) -> None:
    """Upload the bags and queue a fit. A model of that name is left as it is."""
    proportions, tables = _bags()
    with uploads.packed(list(proportions), tables) as upload, database.writing() as session:
        model = models.lock_or_create(session, MODEL)
        if not model.columns and not model.last_version:
            bags.put(session, model, upload, proportions, limits)
            options = FitOptions(target="screened")
            versions.request(session, FitQueue(database), model, options, limits)


def announce(database: Database, url: str) -> None:
    """Print a request to try, as soon as it will work."""
    try:
        while not _is_ready(database):
            time.sleep(0.2)
    except NotFound:
        return
    body = json.dumps({"rows": [EXAMPLE]})
    command = f"curl '{url}/predict?model={MODEL}' -H 'Content-Type: application/json' -d '{body}'"
    print(f"\nThe demo is ready. Try:\n\n  {command}\n", flush=True)


def _is_ready(database: Database) -> bool:
    with database.reading() as session:
        return models.get(session, MODEL).active_version is not None


def _bags() -> tuple[dict[str, Proportions], list[uploads.Owned]]:
    data = load_breast_cancer()
    columns = {
        name: data.data[:, list(data.feature_names).index(f"mean {name}")] for name in EXAMPLE
    }
    table = Table(columns, len(data.data))
    malignant = data.target_names[data.target] == "malignant"
    screened = np.arange(len(table)) % 2 == 0
    share = round(float(malignant[screened].mean()), 2)
    proportions = {
        "confirmed": {"malignant": 1.0},
        "screened": {"malignant": share, "benign": round(1 - share, 2)},
    }
    used = np.flatnonzero(malignant | screened)
    return proportions, [(table.take(used), screened[used].astype(np.int64))]
