"""The verb TELL, by which `spamc -L` says that a message is spam or ham, or takes that back."""

from meanmap.app import logs
from meanmap.app.errors import ApiError
from meanmap.app.services import feedback
from meanmap.app.services.backend import Backend
from meanmap.app.settings import Spamd
from meanmap.app.spamd.protocol import Refused, Request, Status
from meanmap.app.store import uploads
from meanmap.app.store.database import OUTAGES
from meanmap.core.data.frames import as_table
from meanmap.core.errors import InputError


def tell(backend: Backend, spamd: Spamd, labels: list[str], request: Request) -> bytes:
    """Record the feedback, and return the reply. spamc takes one without `Did…` as old news."""
    sets, removes = (_is_local(request, name) for name in ("set", "remove"))
    if sets == removes:
        raise Refused(Status.EX_PROTOCOL, "TELL needs either Set: local or Remove: local")
    label = _label(request, spamd.label, labels) if sets else None
    if not request.message.strip():
        raise Refused(Status.EX_DATAERR, "the message is empty")
    try:
        with uploads.packed([feedback.bag_name(label)], [(as_table([request.message]), 0)]) as rows:
            if label is None:
                done = "DidRemove: local\r\n" * feedback.forget(backend, spamd.model, rows)
            else:
                is_repeated = feedback.add(backend, spamd.model, label, rows)["repeated"]
                done = "" if is_repeated else "DidSet: local\r\n"
    except (ApiError, InputError) as error:
        raise Refused(Status.EX_CONFIG, f"the model takes no feedback: {error.code}") from None
    except OUTAGES:
        raise Refused(Status.EX_TEMPFAIL, "the database cannot be reached") from None
    logs.audit("Feedback over spamd", model=spamd.model, label=label)
    return f"SPAMD/1.1 0 EX_OK\r\n{done}\r\n".encode()


def _is_local(request: Request, header: str) -> bool:
    """The header lists `local`, `remote` or both, and there are no remote databases here."""
    return "local" in map(str.strip, request.headers.get(header, "").lower().split(","))


def _label(request: Request, spam: str, labels: list[str]) -> str:
    others = [label for label in labels if label != spam]
    match request.headers.get("message-class", "").lower():
        case "spam":
            return spam
        case "ham" if len(others) == 1:
            return others[0]
        case "ham" if "ham" in others:
            return "ham"
        case "ham":
            raise Refused(Status.EX_CONFIG, "the model has several other labels, and none is ham")
    raise Refused(Status.EX_PROTOCOL, "Message-class must be spam or ham")
