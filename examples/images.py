"""Finds improper images, from a flagged bag and an unlabelled one. See docs/examples.md.

Handwritten digits (E. Alpaydin and C. Kaynak, as scikit-learn ships them) stand in for the feature
vectors of pictures, and the digits 3 and 8 for the improper ones.
"""

import numpy as np
from sklearn.datasets import load_digits

from meanmap import Client

vectors, digits = load_digits(return_X_y=True)
improper = np.isin(digits, [3, 8])
part = np.random.default_rng(0).integers(3, size=len(vectors))
flagged, unlabelled, new = improper & (part == 0), part == 1, part == 2

# Nobody knows the unlabelled bag's share, so someone looks at a hundred of its pictures.
share = improper[
    np.random.default_rng(1).choice(np.flatnonzero(unlabelled), 100, replace=False)
].mean()

with Client() as client:
    client.upload("images", "flagged", vectors[flagged], {"improper": 1})
    client.upload("images", "unlabelled", vectors[unlabelled], {"improper": share}, rest="fine")
    client.fit("images", target="unlabelled", kernel="rbf")
    predictions = client.predict("images", vectors[new])["predictions"]
    low, high = client.proportions("images", vectors[new])["intervals"]["improper"]

print(
    f"Improper among new pictures: {low:.0%} to {high:.0%}. In truth, {improper[new].mean():.0%}."
)
accuracy = np.mean([row["label"] == "improper" for row in predictions] == improper[new])
print(f"Accuracy on them: {accuracy:.0%}")
