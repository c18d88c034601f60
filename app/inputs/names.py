"""The rule for the name of a bag, which has to stand in a URL."""

from meanmap.core.errors import InputError, quoted
from meanmap.core.evidence.proportions import check_name


def check_bag_name(name: str) -> str:
    if {"", ".", ".."} & set(check_name(name, "bag's name").split("/")):
        raise InputError(
            "invalid_name",
            f"{quoted(name)} cannot be a bag's name: HTTP clients rewrite a path with an empty, "
            "'.' or '..' part between slashes.",
        )
    return name
