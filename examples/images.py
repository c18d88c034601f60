"""Finds improper images by their vectors, from a flagged bag and all uploads. See docs/examples.md.

Handwritten digits (E. Alpaydin and C. Kaynak, as scikit-learn ships them) stand in for the vectors
of pictures, and the digits 3 and 8 for the improper ones.
"""

import numpy as np
import polars as pl
from sklearn.datasets import load_digits

from meanmap import Client

vectors, digits = load_digits(return_X_y=True)
rows, improper = pl.DataFrame({"vector": vectors}), np.isin(digits, [3, 8])
part = np.random.default_rng(0).integers(3, size=len(rows))
flagged, uploads, new = improper & (part == 0), part == 1, part == 2

with Client() as client:
    client.upload("images", "flagged", rows.filter(flagged), {"improper": 1})
    client.upload("images", "uploads", rows.filter(uploads), {"improper": (0, 1)}, rest="fine")
    client.fit("images", target="uploads")
    predictions = client.predict("images", rows.filter(new))["predictions"]
    low, high = client.proportions("images", rows.filter(new))["intervals"]["improper"]

print(
    f"Improper among new pictures: {low:.0%} to {high:.0%}. In truth, {improper[new].mean():.0%}."
)
accuracy = np.mean([row["label"] == "improper" for row in predictions] == improper[new])
print(f"Accuracy on them: {accuracy:.0%}")
