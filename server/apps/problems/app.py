"""The page for problems, and what a new store starts with."""

from troth.server import App
from troth.server.apps.problems.pages import PAGES
from troth.server.apps.problems.shelves import HEADER, add_starters

app = App("problems", __file__, collections=[HEADER], first_items=add_starters, pages=PAGES)
