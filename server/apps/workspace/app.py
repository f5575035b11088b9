"""The pages and panels that the owner has whichever contracts are served."""

from troth.server import App
from troth.server.apps.workspace.pages import PAGES, PANELS
from troth.server.apps.workspace.screen import SCREEN

# A page's own reports of the screen are no reason to draw it again, nor is a stranger's registering for OAuth.
app = App("workspace", __file__, pages=PAGES, panels=PANELS, quiet=[SCREEN, "registrations"])
