import struct
import zlib
from io import BytesIO

import numpy as np
import pytest

from meanmap import InputError
from meanmap.core.data.images import decode, is_image
from tests.support.images import needs_extra, picture

pytestmark = needs_extra

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


@pytest.fixture
def flag():
    """Red on the left, blue on the right, and four times as wide as high."""
    from PIL import Image

    image = Image.new("RGB", (160, 40), RED)
    image.paste(BLUE, (80, 0, 160, 40))
    return image


def saved(image, format, **options):
    image.save(file := BytesIO(), format, **options)
    return file.getvalue()


def ends(data):
    assert is_image(data)
    pixels = np.asarray(decode(data, "It")).astype(int)
    assert pixels.shape == (len(pixels), len(pixels), 3)
    return pixels[len(pixels) // 2, [2, -3]]


@pytest.mark.parametrize(
    ("mode", "format"), [("RGB", "JPEG"), ("CMYK", "JPEG"), ("P", "PNG"), ("RGBA", "WEBP")]
)
def test_colours_survive_and_so_do_both_ends(flag, mode, format):
    np.testing.assert_allclose(ends(saved(flag.convert(mode), format)), [RED, BLUE], atol=8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_photograph_is_turned_upright(flag, format):
    exif = flag.getexif()
    exif[0x0112] = 6  # turn it clockwise to see it
    sideways = saved(flag.rotate(90, expand=True), format, exif=exif)
    np.testing.assert_allclose(ends(sideways), [RED, BLUE], atol=8)


@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_what_is_transparent_is_white(flag, format):
    flag = flag.convert("RGBA")
    flag.paste((*RED, 0), (0, 0, 80, 40))
    assert ends(saved(flag, format)).tolist() == [list(WHITE), list(BLUE)]


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 257)])
def test_greys_keep_their_level(dtype, scale):
    from PIL import Image

    image = Image.fromarray(np.tile(np.repeat([50, 200], 20) * scale, (10, 1)).astype(dtype))
    assert ends(saved(image, "PNG")).tolist() == [[50] * 3, [200] * 3]


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_is_its_first_frame(flag, format):
    data = saved(flag, format, save_all=True, append_images=[flag.rotate(180)])
    np.testing.assert_allclose(ends(data), [RED, BLUE], atol=8)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda data: data[: len(data) // 2], "damaged"), (lambda _: b"BM text", "not a JPEG")],
)
def test_a_broken_image_is_named(spoil, cause):
    with pytest.raises(InputError, match=f"File 'a' is {cause}"):
        decode(spoil(picture("circle", 0)), "File 'a'")


@pytest.mark.parametrize("side", [9000, 10_000, 60_000])
def test_pixels_are_counted_from_the_header(side):
    data = picture("circle", 0, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    claimed = data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    with pytest.raises(InputError, match="more than 80,000,000 pixels"):
        decode(claimed, "It")
