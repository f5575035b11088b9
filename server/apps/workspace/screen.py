"""Where the owner is looking, and where an agent would like them to look."""

from datetime import timedelta

from troth.contract.documents.values import JsonObject
from troth.server import Collection, timestamp

SCREEN, NAVIGATION, SETTINGS = "screen", "navigation", "settings"
ONLY = "current"
"""The id of the one item in each of those collections."""

# A page that is opened much later should not jump to what an agent once had in mind.
NAVIGATION_LIFE = timedelta(minutes=10)


def pending_navigation(navigation: Collection) -> JsonObject | None:
    record = navigation.get(ONLY)
    if record is None or record.value["at"] < timestamp(-NAVIGATION_LIFE):
        return None
    return {"id": str(record.revision), "route": record.value["route"]}
