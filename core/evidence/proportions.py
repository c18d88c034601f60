"""Label proportions as people state them, turned into fractions or ranges of them."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from meanmap.core.errors import InputError, quoted

Unit = Literal["percent", "count"]
Proportion = float | list[float]  # a fraction, or the lowest and highest that it may be

SLACK = 0.01 + 1e-9  # for rounded figures: 0.33 three times is fine
MAX_NAME_LENGTH = 200


class LabelProportions(NamedTuple):
    fractions: Mapping[str, Proportion]
    counts: dict[str, float] | None = None  # if that is how they were stated

    @property
    def pure_label(self) -> str | None:
        """The label that every row has, if there is one."""
        return next((label for label, value in self.fractions.items() if value == 1), None)

    def exactly(self) -> dict[str, float]:
        """Return the fractions for a use that allows no range, such as a prior."""
        exact = {y: value for y, value in self.fractions.items() if not isinstance(value, list)}
        if len(exact) < len(self.fractions):
            raise _invalid("Only a bag's proportions may be ranges. Give each label one number.")
        return exact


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
    bounds = {
        check_name(label, "label"): read_range(label, value, unit)
        for label, value in stated.items()
    }
    if rest in bounds:
        raise _invalid(f"{quoted(rest)} has a proportion and is also `rest`. Drop one of them.")
    if any(low < high for low, high in bounds.values()):
        return _ranges(bounds, unit, rest)
    values = {label: low for label, (low, _) in bounds.items()}
    total = math.fsum(values.values())
    if rest is not None:
        if unit == "count":
            raise _invalid("Counts leave nothing over for `rest`. Give every label's count.")
        values[check_name(rest, "label")] = max(1 - total, 0)
        total = max(total, 1)
    if unit == "count" and total == 0:
        raise _invalid("The counts add up to 0. At least one must be positive.")
    if unit != "count" and abs(total - 1) > SLACK:
        raise _invalid(_wrong_sum(total, unit))
    fractions = {label: round(value / total, 15) for label, value in values.items()}
    return LabelProportions(fractions, values if unit == "count" else None)


def _ranges(
    bounds: dict[str, tuple[float, float]], unit: Unit | None, rest: str | None
) -> LabelProportions:
    if unit == "count":
        raise _invalid("A count cannot be a range. State fractions, as in 0.05..0.3.")
    lowest, highest = map(math.fsum, zip(*bounds.values(), strict=True))
    if any(high > 1 for _, high in bounds.values()):
        raise _invalid("A range reaches beyond 100%. Write it as 0.05..0.3, or as 5%..30%.")
    if lowest >= 1:
        raise _invalid(f"The ranges' lower ends add up to {lowest:.6g}. They must stay under 1.")
    if rest is not None:
        bounds[check_name(rest, "label")] = max(1 - highest, 0), 1 - lowest
    elif highest <= 1 or sum(low < high for low, high in bounds.values()) < 2:
        raise _invalid(
            "A range needs another label to take what it leaves. Name that label with `rest`, or "
            "give it a range too, so that the upper ends add up to more than 1."
        )
    return LabelProportions(
        {
            label: [round(low, 15), round(high, 15)] if low < high else low
            for label, (low, high) in bounds.items()
        }
    )


def read_range(label: str, value: object, unit: Unit | None) -> tuple[float, float]:
    """Return the ends of `[low, high]` or `low..high`, or one number twice."""
    ends = re.split(r"\.{2,3}", value) if isinstance(value, str) else value
    if not isinstance(ends, Sequence) or (isinstance(value, str) and len(ends) == 1):
        return (number := read_value(label, value, unit)), number
    if len(ends) == 2:
        in_percent = unit != "count" and str(ends[1]).strip().endswith("%")  # as in 5..30%
        low, high = (read_value(label, end, "percent" if in_percent else unit) for end in ends)
        if low <= high:
            return low, high
    detail = f"The proportion of {quoted(label)} is {quoted(value)}."
    raise _invalid(f"{detail} A range is a lower end and then an upper one, as in 0.05..0.3.")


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
