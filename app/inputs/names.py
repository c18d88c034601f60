"""The rule for the name of a bag or an aggregate, which has to stand in a URL."""

from meanmap.core.errors import InputError, quoted
from meanmap.core.evidence.proportions import check_name


def check_bag_name(name: str) -> str:
    return _checked(name, "bag's name")


def check_aggregate_name(name: str) -> str:
    return _checked(name, "name of an aggregate")


def _checked(name: str, what: str) -> str:
    if {"", ".", ".."} & set(check_name(name, what).split("/")):
        raise InputError(
            "invalid_name",
            f"{quoted(name)} cannot be a {what}: HTTP clients rewrite a path with an empty, "
            "'.' or '..' part between slashes.",
        )
    return name
