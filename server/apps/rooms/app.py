"""The page for rooms, and what they store beside their contract's collections."""

from troth.server import App
from troth.server.apps.rooms.pages import PAGES
from troth.server.apps.rooms.room import CURSORS

app = App("rooms", __file__, places=[CURSORS], pages=PAGES)
