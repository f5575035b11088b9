"""The assistant's panel, and what it stores."""

from troth.server import App
from troth.server.apps.assistant import CONTRACT
from troth.server.apps.assistant.asking import ASKING
from troth.server.apps.assistant.chat import CHAT, TURN
from troth.server.apps.assistant.panel import PANELS
from troth.server.apps.assistant.usage import USAGE

app = App("assistant", __file__, contract=CONTRACT, collections=[ASKING, CHAT, TURN, USAGE], panels=PANELS)
