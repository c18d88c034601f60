"""Says whether fits are being worked on."""

from meanmap.app import replies
from meanmap.app.errors import Unavailable
from meanmap.app.services.backend import Backend
from meanmap.app.store import versions, workers


def live_workers(backend: Backend) -> replies.Workers:
    with backend.database.reading() as session:
        alive = workers.alive(session, backend.settings.worker_timeout)
        queued = versions.count_by_status(session)["queued"]
    if not alive:
        detail = f"No worker is alive, so fits wait ({queued} now). Start `meanmap worker`."
        raise Unavailable("no_worker", detail)
    return {"status": "ok", "workers": alive, "queued_fits": queued}
