"""The digits as JSON Lines, with their pixels in the place of an embedding."""

import json

from meanmap.app.samples import digits


def files() -> dict[str, bytes]:
    found = {}
    for name, own in digits.sets().items():
        rows = [{"vector": pixels.tolist()} for pixels in own.values()]
        found[f"{name}.jsonl"] = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    return found
