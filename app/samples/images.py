"""The digits as folders of pictures."""

from io import BytesIO

from meanmap.app.samples import digits
from meanmap.app.startup import StartupError


def files() -> dict[str, bytes]:
    try:
        from PIL import Image
    except ImportError:
        raise StartupError("Pictures need the extra meanmap[embeddings].") from None
    found = {}
    for folder, own in digits.sets().items():
        for name, pixels in own.items():
            picture = Image.fromarray((255 - 15 * pixels.reshape(8, 8)).astype("uint8"))
            picture.resize((64, 64), Image.Resampling.BICUBIC).save(file := BytesIO(), "PNG")
            found[f"{folder}/{name}.png"] = file.getvalue()
    return found
