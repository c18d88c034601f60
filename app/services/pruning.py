"""Deletes what has grown old: versions by their number, and bags by their age."""

from datetime import timedelta

from meanmap.app import replies
from meanmap.app.services.backend import Backend
from meanmap.app.services.lookups import get_model
from meanmap.app.store import aggregates, bags, versions
from meanmap.app.store.tables import now
from meanmap.core.options import matching


def prune(
    backend: Backend, name: str, keep: int | None, pattern: str | None, age: timedelta
) -> replies.Pruned:
    """The active version needs no bag to answer, and a queued fit keeps the rows that it awaits."""
    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        reply = replies.Pruned(deleted=[] if keep is None else versions.prune(session, model, keep))
        if pattern is not None:
            changed_at = bags.times_of_change(session, model)
            matches = set(matching(pattern, changed_at))
            old = {bag for bag in matches if now() - changed_at[bag] > age}
            doomed = [bag for bag in bags.summaries(session, model) if bag.name in old]
            bags.delete(session, model, doomed)
            reply |= {"deleted_bags": sorted(old), "kept_bags": sorted(matches - old)}
            # An aggregate of a bag that is gone would stop every fit of a rolling window.
            if orphans := [one for one in aggregates.outlines(session, model) if one.bag in old]:
                reply["deleted_aggregates"] = [aggregate.name for aggregate in orphans]
                aggregates.delete(session, model, orphans)
    backend.cache.refresh(name)
    return reply
