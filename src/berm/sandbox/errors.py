"""Why the sandbox cannot start, and why it refuses a request."""


class SandboxError(Exception):
    """The sandbox cannot run. The message names the cause."""


class ApiError(Exception):
    """A refusal, which each service wraps in its own error body. `kind` is the `type` in Neutron's."""

    def __init__(self, status: int, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.kind = kind


class Unauthorized(ApiError):
    def __init__(self) -> None:
        super().__init__(401, "The request you have made requires authentication.")


class NotServed(ApiError):
    """Never a 404, which a client would take to mean that an object is gone."""

    def __init__(self, what: str) -> None:
        super().__init__(501, f"The berm sandbox does not serve {what}.", "NotImplemented")
