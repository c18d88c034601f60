"""`meanmap drift`."""

from meanmap.app.cli import options, terminal
from meanmap.app.client.routes import Client

VERDICTS = {
    True: "No drift: they look like a mixture of the labels that the version learned.",
    False: "Drift: they look like no mixture of the labels that the version learned, so its "
    "answers and these proportions may be wrong.",
    None: "Not tested: the rows are too few, or the version has no test. Fitting again adds one.",
}


def drift(
    model: options.Model,
    version: options.Version = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Show the label proportions of recent traffic, and whether it has drifted."""
    with Client(url) as client:
        found = client.drift(model, version=version)
    if json:
        terminal.as_json(found)
        return
    subject, shares, intervals = (
        f"Version {found['version']}",
        found["proportions"],
        found["intervals"],
    )
    if shares is None or intervals is None:
        terminal.say(f"{subject} has not yet scored the 100 rows that a report takes.")
        return
    first, last = (str(found[end])[:19].replace("T", " ") for end in ("first_at", "last_at"))
    terminal.say(
        f"{subject} scored these {found['row_count']:,} rows from {first} to {last} UTC.\n"
    )
    terminal.table(
        ["label", "share", "95% interval"],
        (
            [label, terminal.percent(share), terminal.span(intervals[label])]
            for label, share in shares.items()
        ),
    )
    terminal.say(f"\n{VERDICTS[found['is_mixture']]}")
    for column in found["columns"]:
        terminal.say(f"  {column['name']}: {column['message']}")
    terminal.warn(one for one in found["warnings"] if one["code"] != "not_a_mixture")  # said above
