"""A probability as mail software expects it: points, and headers."""

import math
import re
from dataclasses import dataclass

REQUIRED = 5.0  # points, as in SpamAssassin, so that existing rules carry over
MAX_MARGIN = 20.0  # points either side of that

_BLANK_LINE = re.compile(rb"^\r?\n", re.MULTILINE)
_SPAM_HEADER = re.compile(rb"^X-Spam-.*\n?(?:[ \t].*\n?)*", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    probability: float
    threshold: float
    source: str  # the model and version
    is_unfamiliar: bool = False  # the message has no word that the model knows

    @property
    def is_spam(self) -> bool:
        return self.probability >= self.threshold

    @property
    def points(self) -> float:
        """One for each factor of e in the odds, rounded down since Exim compares the numbers."""
        margin = math.floor(10 * (_log_odds(self.probability) - _log_odds(self.threshold))) / 10
        low, high = (0, MAX_MARGIN) if self.is_spam else (-MAX_MARGIN, -0.1)
        return REQUIRED + min(max(margin, low), high)

    @property
    def symbols(self) -> str:
        verdict = "MEANMAP_SPAM" if self.is_spam else "MEANMAP_HAM"
        return verdict + ",MEANMAP_UNFAMILIAR" * self.is_unfamiliar

    @property
    def report(self) -> str:
        return f"{self.symbols}: probability {self.probability:.4f} by {self.source}\r\n"

    @property
    def headers(self) -> list[str]:
        return [
            f"X-Spam-Checker-Version: meanmap, {self.source}",
            *["X-Spam-Flag: YES"] * self.is_spam,
            f"X-Spam-Level: {'*' * int(self.points)}".rstrip(),
            f"X-Spam-Status: {'Yes' if self.is_spam else 'No'}, score={self.points:.1f} "
            f"required={REQUIRED:.1f} tests={self.symbols} autolearn=no",
            f"X-Spam-Probability: {self.probability:.4f}",
        ]

    def tag(self, message: bytes) -> tuple[bytes, bytes]:
        """Return the head, with our headers in place of any forged ones, and the body."""
        first_line = message[: message.find(b"\n") + 1]
        line_end = "\r\n" if first_line.endswith(b"\r\n") else "\n"
        envelope = first_line if first_line.startswith(b"From ") else b""
        end = blank.end() if (blank := _BLANK_LINE.search(message)) else len(message)
        ours = "".join(header + line_end for header in self.headers).encode()
        return envelope + ours + _SPAM_HEADER.sub(b"", message[len(envelope) : end]), message[end:]


def _log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-300)) - math.log(max(1 - probability, 1e-300))
