import pytest

from meanmap.core.features.text.words import tokens


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call NOW, call 0800-12", {"call", "now", "0000", "00", ",", "-"}),
        ("win $5!!!!", {"win", "0", "$", "!!!"}),
        ("Straße STRASSE café", {"strasse", "café"}),
        ("\uff26\uff32\uff25\uff25 fr\u200bee \U0001d41free", {"free"}),
        ("無料の商品 ok", {"無料", "料の", "の商", "商品", "ok"}),
        ("ฟรี", {"ฟร", "รี"}),
        ("मुफ़्त इनाम", {"मुफ़्त", "इनाम"}),
        ("£9 🎁", {"£", "0", "🎁"}),
        (
            "www.a.b.shop.example/ann?id=7",
            {"url:b.shop.example", "url:shop.example", "url:example"},
        ),
        ("http://bank.example@192.0.2.1/x", {"http", "url:0.0.0.0"}),
        ("", set()),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected
