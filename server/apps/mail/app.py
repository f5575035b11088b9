"""The page and the panel for mail, what it stores, and the variables that name the account."""

from troth.server import App
from troth.server.apps.mail.account import VARIABLES
from troth.server.apps.mail.pages import PAGES
from troth.server.apps.mail.repeats import REPEATS
from troth.server.apps.mail.replies import REPLIES
from troth.server.apps.mail.summaries import SUMMARIES

app = App("mail", __file__, collections=[REPLIES, SUMMARIES], pages=PAGES, panels=[REPEATS], variables=VARIABLES)
