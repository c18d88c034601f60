"""Rows embedded in a second, beside Transformers' own pipeline at its best batch size."""

from collections.abc import Callable
from functools import partial
from io import BytesIO

import numpy as np
import polars as pl

from benchmarks import running
from benchmarks.embeddings import images, texts
from meanmap.core.data.frames import as_table
from meanmap.core.features.pretrained import choice

BATCH_SIZES = (8, 32)
ROUNDS = 3  # in turns, of which the best counts


def rates(setup: running.Setup) -> None:
    from PIL import Image
    from transformers import pipeline

    small = images.pictures(setup.data)[0][::60]
    photographs = [_enlarged(Image.open(BytesIO(data))) for data in small[:32]]
    messages = pl.read_csv(setup.data / "text" / "sms.csv.gz")["text"].unique(maintain_order=True)
    of_images = pipeline("image-feature-extraction", images.MODEL, pool=True)
    of_texts = pipeline("feature-extraction", texts.MODEL)

    def their_images(files: list[bytes], size: int) -> None:
        of_images([Image.open(BytesIO(data)) for data in files], batch_size=size)

    def their_texts(rows: list[str], size: int) -> None:
        of_texts(sorted(rows, key=len), batch_size=size, return_tensors=True)

    table = [
        _compared("CIFAR-10", small, images.MODEL, their_images),
        _compared("JPEGs of 12 megapixels", photographs, images.MODEL, their_images),
        _compared("text messages", messages[:800].to_list(), texts.MODEL, their_texts),
    ]
    running.show("Rows a second", table, decimals=2)


def _compared(name: str, rows: list, model: str, library: Callable[[list, int], None]) -> dict:
    table = as_table(rows)
    ways = [partial(choice.for_fit(model).embed, table, list(table.columns))]
    ways += [partial(library, rows, size) for size in BATCH_SIZES]
    seconds = [[running.timed(way)[0] for way in ways] for _ in range(ROUNDS)]
    ours, *theirs = len(rows) / np.min(seconds, axis=0)
    return {"rows": name, "meanmap": ours, "Transformers": max(theirs), "ratio": ours / max(theirs)}


def _enlarged(image: object) -> bytes:
    image.resize((4000, 3000)).save(file := BytesIO(), "JPEG")
    return file.getvalue()
