"""Images as a person sees them: upright, in colour, on white, and an animation's first frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING

from meanmap.core.errors import InputError, quoted
from meanmap.core.extras import require_embeddings

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
MAX_PIXELS = 80_000_000
MAX_SIDE = 512  # of a decoded image, which is more than embedding models look at


def is_image(data: bytes) -> bool:
    """Return whether the bytes begin as a file of one of the `FORMATS` does."""
    is_webp = data[:4] == b"RIFF" and data[8:12] == b"WEBP"
    return is_webp or data.startswith((b"\xff\xd8\xff", b"\x89PNG\r\n", b"GIF87a", b"GIF89a"))


def called(file_name: object, number: int) -> str:
    """Return what an error calls an image: its file, or else its place among the rows."""
    return f"Image {number}" if file_name is None else f"File {quoted(file_name)}"


def check_header(data: bytes, subject: str, max_pixels: int = MAX_PIXELS) -> None:
    """Raise the errors of `decode` that take no decoding to find."""
    with _opened(data, subject, max_pixels):
        pass


def decode(data: bytes, subject: str, max_pixels: int = MAX_PIXELS) -> "Image":
    """Return the whole image as a square in RGB. An error calls it `subject`, such as "Image 3".

    It is squeezed, since a model's own cropping would cut off the ends of a long one.
    """
    with _opened(data, subject, max_pixels) as file:
        from PIL import Image, ImageOps

        file.draft(None, (MAX_SIDE, MAX_SIDE))  # a JPEG is quicker to decode at a fraction
        image = ImageOps.exif_transpose(file)
        if image.mode == "I;16":  # which `convert` would clip to white
            image = image.point(lambda level: level / 257)
        side = min(max(image.size), MAX_SIDE)
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image = image.resize((side, side), reducing_gap=2)
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


@contextmanager
def _opened(data: bytes, subject: str, max_pixels: int) -> Iterator["Image"]:
    """Yield the image with only its header read, and name it in any failure of the block."""
    require_embeddings()
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(BytesIO(data), formats=FORMATS) as file:
            if file.width * file.height > max_pixels:
                raise Image.DecompressionBombError
            yield file
    except MemoryError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        detail = f"{subject} has more than {max_pixels:,} pixels. Scale it down."
        raise InputError("image_too_large", detail) from None
    except UnidentifiedImageError:
        detail = f"{subject} is not a JPEG, PNG, WebP or GIF. Save it as one, or leave it out."
        raise InputError("invalid_image", detail) from None
    except Exception:  # Pillow's decoders raise many kinds
        detail = f"{subject} is damaged or cut short. Save it again, or leave it out."
        raise InputError("invalid_image", detail) from None
