"""The text of a workbook's cell: what Excel shows, but with no rounding and with ISO dates."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape

from meanmap.app.inputs.layout.records import Number
from meanmap.core.data import dates

# The built-in formats of Chinese, Japanese, Korean and Thai dates, which openpyxl does not know.
ASIAN_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}

# In a number format: a literal, or else a colour, a condition or padding.
_NOT_CODE = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].')
_ZERO_PADDED = re.compile(r"00+(?:[- ]0+)*")


def shown(cell: Any) -> str:
    if (value := cell.value) is None:
        return ""
    if isinstance(value, str):
        return _unescaped(value) if "_x" in value else value
    if type(value) in (int, float):
        if cell.style_array.numFmtId not in ASIAN_DATE_FORMATS:
            return Number(_writer(cell.number_format)(value))
        value = from_excel(value, cell.parent.parent.epoch)
    return dates.in_iso(value) if isinstance(value, datetime) else str(value)


def _unescaped(text: str) -> str:
    """Undo escapes such as _x000D_, which are units of UTF-16."""
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(256)
def _writer(number_format: str) -> Callable[[float], str]:
    """Return what writes a number in this format, as far as the format bears on its meaning."""
    code = _NOT_CODE.sub("", number_format).partition(";")[0]
    pattern = _NOT_CODE.sub(lambda found: found[1] or found[2] or "", number_format)
    pattern = pattern.partition(";")[0].strip()
    if "%" in pattern:  # a literal sign is only shown, and a bare one also multiplies
        return lambda value: f"{Decimal(str(value)).scaleb(2 if '%' in code else 0):f}%"
    if _ZERO_PADDED.fullmatch(pattern):
        return lambda value: _padded(value, pattern)
    return str


def _padded(value: float, pattern: str) -> str:
    """Return a code such as a postcode, with its digits in place of the pattern's zeros."""
    width = pattern.count("0")
    if not 0 <= value < 10**width or value != int(value):
        return str(value)
    return pattern.replace("0", "{}").format(*str(int(value)).zfill(width))
