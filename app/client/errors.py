"""What the client raises."""


class ServiceError(Exception):
    """A call failed. `code` is stable and `detail` names the mend.

    `status` is the HTTP status, or None where there was none: the server could not be reached
    (`unreachable`), a fit failed or was cancelled, or the request could not be made.
    """

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail, status)
        self.code = code
        self.detail = detail
        self.status = status

    def __str__(self) -> str:
        return self.detail
