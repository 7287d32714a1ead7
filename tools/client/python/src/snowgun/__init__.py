"""The client of the Snowgun ID service."""
from ._client import Client, Stream
from ._ids import Format, tenant_number
from ._types import Cause, Error, Event, EventKind, ServerStatistics, Statistics

__all__ = [
    "Cause",
    "Client",
    "Error",
    "Event",
    "EventKind",
    "Format",
    "ServerStatistics",
    "Statistics",
    "Stream",
    "tenant_number",
]
