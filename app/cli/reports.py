"""A version's report, for reading in a terminal."""

from collections.abc import Iterable, Mapping
from typing import Any

from meanmap.app import replies
from meanmap.app.cli import terminal

MAX_FEATURES = 10


def accuracy(version: replies.Version, kind: str = "estimated_accuracy") -> str | None:
    """Older reports lack the measured accuracy, and whether the estimate is conditional."""
    if not (found := (version["report"] or {}).get(kind)):
        return None
    figure = terminal.percent(found["value"], (found["low"], found["high"]))
    return f"{figure}, conditional" if found.get("conditional") else figure


def show(version: replies.Version, json: bool) -> None:
    if json:
        terminal.as_json(version)
        return
    state = version["status"] + " and active" * version["active"]
    terminal.say(f"Version {version['version']} of {version['model']} is {state}.")
    if version["error"]:
        terminal.say(terminal.with_flags(version["error"]["detail"]))
    if (held_back := version.get("held_back")) and not version["active"]:
        terminal.say(f"--strict held it back. {held_back['detail']}")
    if report := version["report"]:
        if embedder := report.get("embedding"):
            terminal.say(f"Embedding: {embedder['name']}, revision {embedder['revision']}.")
        terminal.warn(report["warnings"], terminal.say)
        evidence = "aggregates" if report.get("aggregates") else "these bags"
        withheld = f"withheld, since {evidence} allow no reliable estimate"
        terminal.say(f"Accuracy, estimated without labels: {accuracy(version) or withheld}.")
        if _is_conditional(report):
            terminal.say(f"  {report['assumption']['summary']}")
        if measured := accuracy(version, "measured_accuracy"):
            terminal.say(f"Accuracy, measured on the checks: {measured}.")
        _estimated_proportions(report.get("estimated_proportions", {}))


def thresholds(label: str, lines: Iterable[Mapping[str, Any]]) -> None:
    def rate(line: Mapping[str, Any], name: str, digits: int) -> str:
        return terminal.percent(line[name], line.get(f"{name}_interval"), digits)

    terminal.table(
        [f"flag {label} from", "caught", "false positives"],
        (
            [line["threshold"], rate(line, "catch_rate", 1), rate(line, "false_positive_rate", 2)]
            for line in lines
        ),
    )


def details(report: dict[str, Any]) -> None:
    terminal.say()
    if not _is_conditional(report):  # or `show` has put it beside the accuracy
        terminal.say(report["assumption"]["summary"])
    if not report.get("aggregates"):  # to which it does not apply
        terminal.say(report["conditioning"]["summary"])
    terminal.say()
    bags = report["bags"]
    terminal.table(
        ["bag", "rows", "proportions", "mean prediction"],
        (
            [
                bag["name"],
                f"{bag['row_count']:,}",
                (terminal.shares(bag["proportions"]) or "–")
                + " (estimated)" * bag["proportions_estimated"],
                terminal.shares(bag["predicted_proportions"]),
            ]
            for bag in bags[: terminal.MAX_ROWS]
        ),
    )
    if bags[terminal.MAX_ROWS :]:
        terminal.say("… and more, which --json lists.")
    if not report.get("aggregates"):
        terminal.say("A model that is unsure of some rows predicts less extreme proportions.")
    if aggregates := report.get("aggregates"):
        terminal.say()
        _aggregates(aggregates)
    if worst := report.get("worst_bags"):
        terminal.say(f"The bags that the model fits worst: {', '.join(worst)}.")
    terminal.say()
    terminal.table(
        ["feature", "moves probabilities by"],
        (
            [
                entry["feature"],
                f"{entry['importance']:.2%}"
                + (f" towards {entry['label']}" if entry["label"] else ""),
            ]
            for entry in report["features"][:MAX_FEATURES]
        ),
    )
    if report["thresholds"]:  # for the rarer label, which is the one that people flag
        label = min(report["prior"], key=report["prior"].get)
        terminal.say()
        thresholds(label, report["thresholds"][label])


def _aggregates(aggregates: list[dict[str, Any]]) -> None:
    counts = ("cell_count", "matched_cells", "suppressed_cells", "row_count")
    terminal.table(
        ["aggregate", "by", "cells", "with rows", "suppressed", "rows", "noise"],
        (
            [
                one["name"],
                ", ".join(one["by"]),
                *(f"{one[key]:,.0f}" for key in counts),
                f"{one['noise']:g}",
            ]
            for one in aggregates[: terminal.MAX_ROWS]
        ),
    )
    if aggregates[terminal.MAX_ROWS :]:
        terminal.say("… and more, which --json lists.")


def _is_conditional(report: dict[str, Any]) -> bool:
    return bool((report["estimated_accuracy"] or {}).get("conditional"))


def _estimated_proportions(by_bag: dict[str, Any]) -> None:
    for bag, estimate in list(by_bag.items())[: terminal.MAX_ROWS]:
        shares = (
            f"{label} {terminal.percent(share, estimate['intervals'][label])}"
            for label, share in estimate["proportions"].items()
        )
        terminal.say(f"Proportions of {bag}, estimated: {terminal.names(shares)}.")
    if len(by_bag) > terminal.MAX_ROWS:
        terminal.say("… and of more bags, which --json lists.")
