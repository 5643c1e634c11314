"""Everything that can go wrong for a caller, each with its HTTP status and a stable code."""

from typing import Any, ClassVar


class Problem(Exception):
    """The message is the `detail`: it names the field and the fix."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal_error"
    title: ClassVar[str] = "Internal error"
    headers: ClassVar[dict[str, str]] = {}

    def document(self) -> dict[str, Any]:
        """As an RFC 9457 problem document."""
        return {
            "type": f"urn:armwise:problem:{self.code}",
            "title": self.title,
            "status": self.status,
            "code": self.code,
            "detail": str(self),
        }


class MalformedJson(Problem):
    status, code, title = 400, "malformed_json", "The body is not JSON"


class Unauthorized(Problem):
    status, code, title = 401, "unauthorized", "A key is needed"
    headers: ClassVar[dict[str, str]] = {"www-authenticate": "Bearer"}


class Forbidden(Problem):
    status, code, title = 403, "forbidden", "Not allowed"


class NotFound(Problem):
    status, code, title = 404, "not_found", "No such route"


class UnknownExperiment(Problem):
    status, code, title = 404, "unknown_experiment", "No such experiment"

    def __init__(self, name: str) -> None:
        super().__init__(f"experiment: there is none named {name!r}; create it with PUT /experiments/{name}")


class MethodNotAllowed(Problem):
    status, code, title = 405, "method_not_allowed", "Method not allowed"


class Conflict(Problem):
    status, code, title = 409, "conflict", "At odds with what is stored"


class CursorExpired(Problem):
    status, code, title = 410, "cursor_expired", "The cursor has fallen behind"


class TooLarge(Problem):
    status, code, title = 413, "too_large", "The body is too large"


class Invalid(Problem):
    status, code, title = 422, "invalid", "Invalid request"


class MissingUser(Invalid):
    pass


class Unavailable(Problem):
    """The store is down, hung, read-only or full. Whatever was sent may or may not have been done."""

    status, code, title = 503, "store_unavailable", "The store is out of reach"
    headers: ClassVar[dict[str, str]] = {"retry-after": "1"}


class Overloaded(Problem):
    status, code, title = 503, "overloaded", "Too much is waiting"
    headers: ClassVar[dict[str, str]] = {"retry-after": "1"}


class CannotStart(Exception):
    """The service must not run like this. The message says why, and what to do."""
