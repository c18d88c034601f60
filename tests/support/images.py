"""Drawn pictures, and pretrained models so small that they load at once and need no download."""

from importlib.util import find_spec
from io import BytesIO
from string import ascii_lowercase

import numpy as np
import pytest

needs_extra = pytest.mark.skipif(
    not all(map(find_spec, ("PIL", "torch", "transformers"))), reason="needs `make embeddings`"
)


def picture(label, seed, format="JPEG"):
    """Return a reddish "circle" or bluish "stripes", on a noisy ground."""
    from PIL import Image, ImageDraw

    rng = np.random.default_rng([seed, label == "circle"])
    image = Image.fromarray(rng.integers(100, 156, (48, 64, 3), dtype=np.uint8))
    draw, (x, y), dim = ImageDraw.Draw(image), rng.integers(16, 32, 2), rng.integers(0, 80, 2)
    if label == "circle":
        draw.circle((x, y), 18, fill=(220, *dim))
    else:
        for left in range(x - 16, 64, 12):
            draw.rectangle((left, 0, left + 5, 48), fill=(*dim, 220))
    image.save(file := BytesIO(), format)
    return file.getvalue()


def tiny_image_model(folder, seed=0, width=16, patch_size=8):
    import torch
    from transformers import BitImageProcessorPil, Dinov2Config, Dinov2Model

    torch.manual_seed(seed)
    sizes = {"hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = Dinov2Config(**sizes, image_size=32, patch_size=patch_size, initializer_range=0.2)
    Dinov2Model(config).save_pretrained(folder)
    BitImageProcessorPil(size={"shortest_edge": 32}, crop_size=32).save_pretrained(folder)
    return str(folder)


def tiny_text_model(folder):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ascii_lowercase]
    pieces += [f"##{letter}" for letter in ascii_lowercase]
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(**sizes, vocab_size=len(pieces), intermediate_size=32)
    BertModel(config).save_pretrained(folder)
    BertTokenizer({piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    return str(folder)
