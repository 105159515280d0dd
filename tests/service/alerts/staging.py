"""Alerts that follow a script, stored by a model's own writer."""

from prequent.alerts.alert import Alert
from prequent.service.alerts.messages import SEVERITIES, to_columns
from tests.service.support import LAWN, sql, until

RECOVERED = {"state": "settled", "outcome": "recovered"}


class Stage:
    def __init__(self, server, name):
        self.server, self.name, self.alerts = server, name, {}

    @classmethod
    async def create(cls, server, name="lawn"):
        await server.client.create_model(name, **LAWN)
        return cls(server, name)

    async def tell(self, event_type, number=1, **changes):
        await self.tell_all((event_type, number, changes))

    async def tell_all(self, *steps):
        """In one commit. A step is an event's type, its alert's id, and the columns that change."""

        async def store(state):
            return None, [
                row for step in steps for row in state.alert_events._event(*self._take(*step))
            ]

        await (await self.server.service.host(self.name)).submit(store)
        self.server.service.sinks.wake()

    def _take(self, event_type, number, changes):
        first = Alert(
            number, "wet", "mechanism", 0, 0, 9.0, f"Alert {number}.", (), 0, 9, number, 0
        )
        usual = {"acknowledged": False, "note": "", "muted": False, "updated_at": 0.0}
        alert = (
            self.alerts.get(number, to_columns(first) | usual | {"peak_severity": "low"}) | changes
        )
        alert["peak_severity"] = max(
            alert["peak_severity"], alert["severity"], key=SEVERITIES.index
        )
        self.alerts[number] = alert
        return event_type, alert


async def caught_up(server, db):
    """Wait until every sink has dealt with all that is stored."""
    behind = """SELECT 1 FROM sink_cursors c JOIN alert_events e
        ON e.model_id = c.model_id AND e.sequence > c.sequence"""
    await until(lambda: not sql(db, behind))
    for courier in server.service.sinks._couriers:
        while courier._turns or await courier._backlog.due():
            await until(lambda courier=courier: not courier._turns)
