import pytest

from meanmap.app.spamd.verdict import Verdict


@pytest.mark.parametrize(
    ("probability", "threshold", "points"),
    [
        (0.5, 0.5, 5),
        (0.4999999, 0.5, 4.9),
        (0.9, 0.5, 7.1),
        (0.9, 0.99, 2.6),
        (1, 0.5, 25),
        (0, 0.5, -15),
    ],
)
def test_five_points_is_the_threshold(probability, threshold, points):
    assert Verdict(probability, threshold, "").points == pytest.approx(points)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("envelope", [b"", b"From a Mon Mar  2 10:00:00 2026\n"])
@pytest.mark.parametrize("body", [b"\nX-Spam-Flag: in the body \xff\n\nno line end", b""])
def test_only_spam_headers_change(line_end, envelope, body):
    verdict = Verdict(0.1, 0.5, "model m version 1")
    forged = b"x-spam-status: Yes,\n\tscore=9\nSubject: a\n b\nX-Spam-Flag: YES\nX-Spammer: kept\n"
    ours = "".join(f"{header}\n" for header in verdict.headers).encode()
    expected = envelope + ours + b"Subject: a\n b\nX-Spammer: kept\n" + body
    tagged = verdict.tag((envelope + forged + body).replace(b"\n", line_end))
    assert b"".join(tagged) == expected.replace(b"\n", line_end)
