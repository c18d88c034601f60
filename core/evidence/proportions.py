"""Label proportions as people state them, turned into fractions that add up to 1."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Literal, NamedTuple

from meanmap.core.errors import InputError, quoted

Unit = Literal["percent", "count"]

SLACK = 0.01 + 1e-9  # for rounded figures: 0.33 three times is fine
MAX_NAME_LENGTH = 200


class LabelProportions(NamedTuple):
    fractions: dict[str, float]
    counts: dict[str, float] | None = None  # if that is how they were stated


def check_name(name: str, what: str) -> str:
    """Return the name of a label or a bag, unless it breaks the rule that they share."""
    if "\ufffd" in name:  # two names that were mangled alike would overwrite each other
        raise InputError("invalid_name", f"{quoted(name)} is mangled. Encode a {what} as UTF-8.")
    unprintable = any(unicodedata.category(character) in ("Cc", "Cs") for character in name)
    if unprintable or name != name.strip() or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(
            "invalid_name",
            f"{quoted(name)} cannot be a {what}. Use 1 to {MAX_NAME_LENGTH} characters, "
            "with no control characters and no spaces at the ends.",
        )
    return name


def read_proportions(
    stated: Mapping[str, object], unit: Unit | None = None, rest: str | None = None
) -> LabelProportions:
    """Return the proportions by label. Nothing is guessed: a sum that is not 1 is an error."""
    values = {
        check_name(label, "label"): read_value(label, value, unit)
        for label, value in stated.items()
    }
    total = math.fsum(values.values())
    if rest is not None:
        if unit == "count":
            raise _invalid("Counts leave nothing over for `rest`. Give every label's count.")
        if rest in values:
            raise _invalid(f"{quoted(rest)} has a proportion and is also `rest`. Drop one of them.")
        values[check_name(rest, "label")] = max(1 - total, 0)
        total = max(total, 1)
    if unit == "count" and total == 0:
        raise _invalid("The counts add up to 0. At least one must be positive.")
    if unit != "count" and abs(total - 1) > SLACK:
        raise _invalid(_wrong_sum(total, unit))
    fractions = {label: round(value / total, 15) for label, value in values.items()}
    return LabelProportions(fractions, values if unit == "count" else None)


def read_value(label: str, value: object, unit: Unit | None) -> float:
    text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3})", "", str(value).strip())  # 1 234
    percent = text.endswith("%")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if "_" in text or not 0 <= number < 1e100:
        raise _invalid(
            f"The proportion of {quoted(label)} is {quoted(value)}. "
            "Write a number that is not negative, such as 0.1 or 10%."
        )
    if percent and unit == "count":
        raise _invalid(f"{quoted(label)} is a percentage, but `unit` says count. Drop one of them.")
    return number / 100 if percent or unit == "percent" else number


def _wrong_sum(total: float, unit: Unit | None) -> str:
    if total < 1:
        advice = "Add the missing labels, or name the label that takes what is left with `rest`."
    elif unit is None and total <= 100 * (1 + SLACK):
        advice = (
            "Correct them or, if they are percentages or counts, set `unit` to percent or count."
        )
    else:
        advice = "Correct them or, if they are counts, set `unit` to count."
    wrong = f"{100 * total:.6g}%, not 100%" if unit == "percent" else f"{total:.6g}, not 1"
    return f"The proportions add up to {wrong}. {advice}"


def _invalid(detail: str) -> InputError:
    return InputError("invalid_proportions", detail)
