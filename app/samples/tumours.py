"""The Wisconsin breast cancer data (W. Wolberg, W. N. Street and O. Mangasarian), in two bags."""

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

COLUMNS = ["radius", "texture", "smoothness", "concavity"]
MALIGNANT_SHARE = 0.36  # among the screened


def tables() -> dict[str, pl.DataFrame]:
    """Return a bag of malignant tumours, a mixed bag, and other tumours with their diagnoses."""
    data = load_breast_cancer()
    positions = [list(data.feature_names).index(f"mean {name}") for name in COLUMNS]
    rows, diagnoses = pl.DataFrame(data.data[:, positions], COLUMNS), data.target_names[data.target]
    part = np.arange(len(rows)) % 4
    return {
        "confirmed": rows.filter((part == 1) & (diagnoses == "malignant")),
        "screened": rows.filter(part % 2 == 0),
        "new": rows.with_columns(diagnosis=diagnoses).filter(part == 3),
    }


def files() -> dict[str, bytes]:
    return {f"{name}.csv": table.write_csv().encode() for name, table in tables().items()}
