"""Every topic's handlers as one class, with a method for each call of the .proto."""

from prequent.api import handlers
from prequent.api.handlers.base import BaseHandlers
from prequent.discovery import import_all

import_all(handlers)


class Handlers(*BaseHandlers.__subclasses__()):  # type: ignore[misc]
    pass
