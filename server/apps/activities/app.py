"""The inbox's pages, and the index that they read."""

from troth.server import App
from troth.server.apps.activities.inbox import INDEX
from troth.server.apps.activities.pages import PAGES

app = App("activities", __file__, indexes={"activities": INDEX}, pages=PAGES)
