"""A version's report, for reading in a terminal."""

from typing import Any

from meanmap.app import replies
from meanmap.app.cli import terminal

MAX_FEATURES = 10


def accuracy(version: replies.Version) -> str | None:
    estimate = (version["report"] or {}).get("estimated_accuracy")
    return estimate and f"{estimate['value']:.1%} ({estimate['low']:.1%} to {estimate['high']:.1%})"


def show(version: replies.Version, json: bool) -> None:
    if json:
        terminal.as_json(version)
        return
    state = version["status"] + " and active" * version["active"]
    terminal.say(f"Version {version['version']} of {version['model']} is {state}.")
    if version["error"]:
        terminal.say(terminal.with_flags(version["error"]["detail"]))
    if version["report"]:
        terminal.warn(version["report"]["warnings"], terminal.say)
        withheld = "withheld, since these bags cannot bear it out"
        terminal.say(f"Accuracy, estimated without labels: {accuracy(version) or withheld}.")


def details(report: dict[str, Any]) -> None:
    terminal.say(f"\n{report['assumption']['summary']}\n{report['conditioning']['summary']}\n")
    bags = report["bags"]
    terminal.table(
        ["bag", "rows", "given", "predicted"],
        (
            [
                bag["name"],
                f"{bag['row_count']:,}",
                terminal.shares(bag["proportions"]),
                terminal.shares(bag["predicted_proportions"]),
            ]
            for bag in bags[: terminal.MAX_ROWS]
        ),
    )
    if bags[terminal.MAX_ROWS :]:
        terminal.say("… and more, which --json lists.")
    terminal.say()
    terminal.table(
        ["feature", "moves probabilities by", "towards"],
        (
            [entry["feature"], f"{entry['importance']:.2%}", entry["label"]]
            for entry in report["features"][:MAX_FEATURES]
        ),
    )
    if report["thresholds"]:  # for the rarer label, which is the one that people flag
        label = min(report["prior"], key=report["prior"].get)
        terminal.say()
        terminal.table(
            [f"flag {label} from", "caught", "false positives"],
            (
                [row["threshold"], f"{row['catch_rate']:.1%}", f"{row['false_positive_rate']:.2%}"]
                for row in report["thresholds"][label]
            ),
        )
