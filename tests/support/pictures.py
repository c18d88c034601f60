"""Drawn pictures as the service's requests carry them. Circles are the spam."""

import base64

from tests.support.api import MODEL, ok
from tests.support.images import picture


def pictures(size, spam_share, seed=0):
    """By file name. The circles come first."""
    labels = ["circle" if number < size * spam_share else "stripes" for number in range(size)]
    return {f"{y}-{at:02}.jpg": picture(y, 1000 * seed + at) for at, y in enumerate(labels)}


def in_json(files):
    return {"images": [base64.b64encode(data).decode() for data in files]}


def bag(name, size, spam_share, seed):
    stated = {"spam": spam_share, "ham": 1 - spam_share}
    return {
        "name": name,
        "proportions": stated,
        **in_json(pictures(size, spam_share, seed).values()),
    }


def upload(api, size=20):
    """Two bags, which share a chunk."""
    bags = [bag("trap", size, 1, seed=1), bag("inbox", size, 0.2, seed=2)]
    ok(api.http.post(f"{MODEL}/bags", json={"bags": bags}))


def save(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
