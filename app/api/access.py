"""Who makes a request: the holder of a key or, with no keys, a program on this machine."""

import ipaddress
from collections.abc import Mapping

from starlette.types import Scope

from meanmap.app.api.dependencies import AppState
from meanmap.app.errors import Forbidden, Unauthorized
from meanmap.app.services.key_cache import Key, KeyCache
from meanmap.app.settings import Settings

ANONYMOUS = Key(None, "admin")  # where the route, or the whole service, needs no key
OPEN = ("/", "/docs", "/openapi.json")  # they hold nothing of any model
OPEN_FOLDERS = ("/health/", "/v2/health/", "/console/", "/docs/")
# What proxies and tunnels add to a request, and no client sends by itself.
PROXY_HEADERS = frozenset(
    b"forwarded via x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-prefix "
    b"x-forwarded-proto x-forwarded-scheme x-forwarded-server x-forwarded-ssl "
    b"x-original-forwarded-for x-real-ip x-client-ip x-cluster-client-ip true-client-ip "
    b"cf-connecting-ip fastly-client-ip fly-client-ip x-varnish x-envoy-external-address "
    b"x-envoy-expected-rq-timeout-ms".split()
)


async def key_of(scope: Scope, headers: Mapping[bytes, bytes]) -> Key:
    """Return the caller's key, or refuse the request."""
    state: AppState = scope["state"]["meanmap"]
    if not state.backend.keys.is_key_needed:
        _check_is_local(state.settings, scope["path"], scope["http_version"], headers)
    elif not is_open(scope["path"]):
        return await _presented(state.backend.keys, headers.get(b"authorization", b""))
    return ANONYMOUS


def is_open(path: str) -> bool:
    return path in OPEN or path.startswith(OPEN_FOLDERS)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def _presented(keys: KeyCache, authorization: bytes) -> Key:
    scheme, _, secret = authorization.partition(b" ")
    if scheme.lower() != b"bearer":
        raise Unauthorized("missing_key", "A key is needed. Send `Authorization: Bearer KEY`.")
    if (key := keys.find(secret.strip()) or await keys.find_new(secret.strip())) is None:
        raise Unauthorized("invalid_key", "The key is not one of this service's, or was revoked.")
    return key


def _check_is_local(
    settings: Settings, path: str, http_version: str, headers: Mapping[bytes, bytes]
) -> None:
    if not settings.no_auth and _is_forwarded(http_version, headers) and not is_open(path):
        raise Forbidden(
            "forwarded_request",
            "This request seems to come through a proxy, and with no keys only this machine is "
            "served. Set MEANMAP_ADMIN_KEYS, or pass --no-auth if the proxy checks who calls.",
        )
    _check_browser(settings, path, headers)


def _is_forwarded(http_version: str, headers: Mapping[bytes, bytes]) -> bool:
    """Return whether the request bears a proxy's marks. Not every proxy leaves one."""
    # A bare `proxy_pass` of nginx adds no header of its own, but speaks HTTP/1.0 and asks to
    # close. Clients of HTTP/1.0, such as ab and `curl -0`, leave that unsaid: it is the default.
    like_nginx = http_version == "1.0" and headers.get(b"connection", b"").lower() == b"close"
    return like_nginx or not PROXY_HEADERS.isdisjoint(headers)


def _check_browser(settings: Settings, path: str, headers: Mapping[bytes, bytes]) -> None:
    """Any web page can make its visitor's browser call loopback, by that name or by its own."""
    host = headers.get(b"host", b"localhost").decode("latin-1").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not settings.no_auth and not is_loopback(name):
        detail = "With no keys, only localhost is served. Set keys, or pass --no-auth."
        raise Forbidden("foreign_host", detail)
    origin = headers.get(b"origin", b"").decode("latin-1").lower()
    from_elsewhere = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    if (origin and origin.partition("://")[2] != host) or (from_elsewhere and not is_open(path)):
        raise Forbidden("foreign_origin", "With no keys, other sites' pages may not call this.")
