"""An example to try at once: the Wisconsin breast cancer data that scikit-learn ships.

One bag holds only malignant tumours. Of the other, the fit is told only the malignant share.
"""

import json
import time
from contextlib import suppress

import numpy as np

from meanmap.app.errors import NotFound
from meanmap.app.samples import tumours
from meanmap.app.services import bags, models, versions
from meanmap.app.services.backend import Backend
from meanmap.app.services.idempotency import Idempotency
from meanmap.app.store import uploads
from meanmap.core.data.frames import as_table
from meanmap.core.evidence.proportions import LabelProportions
from meanmap.core.options import FitOptions

MODEL = "demo"
EXAMPLE = {"radius": 18.0, "texture": 22.0, "smoothness": 0.1, "concavity": 0.16}


def load(backend: Backend) -> None:
    """Upload the bags and queue a fit. A model of that name is left as it is."""
    with suppress(NotFound):
        models.get(backend, MODEL)
        return
    proportions, tables = _bags()
    with uploads.packed(list(proportions), tables) as upload:
        bags.put(backend, MODEL, upload, proportions)
    versions.request_fit(backend, MODEL, FitOptions(target="screened"), Idempotency())


def announce(backend: Backend, url: str) -> None:
    """Print a request to try, as soon as it will work."""
    try:
        while not models.get(backend, MODEL)["active_version"]:
            time.sleep(0.2)
    except NotFound:
        return
    body = json.dumps({"rows": [EXAMPLE]})
    command = f"curl '{url}/predict?model={MODEL}' -H 'Content-Type: application/json' -d '{body}'"
    print(f"\nThe demo is ready. Try:\n\n  {command}\n", flush=True)


def _bags() -> tuple[dict[str, LabelProportions], list[uploads.Owned]]:
    frames, share = tumours.tables(), tumours.MALIGNANT_SHARE
    proportions = {
        "confirmed": LabelProportions({"malignant": 1.0}),
        "screened": LabelProportions({"malignant": share, "benign": round(1 - share, 2)}),
    }
    return proportions, [
        (as_table(frames[name]), np.full(len(frames[name]), at))
        for at, name in enumerate(proportions)
    ]
