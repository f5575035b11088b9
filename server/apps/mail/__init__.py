"""One mailbox over IMAP and SMTP. Only a server that is asked for the mail contract imports this."""

from importlib.util import find_spec

from troth.server import SetupError

if not all(map(find_spec, ("imapclient", "nh3"))):
    raise SetupError("The mail contract needs the extra troth[mail]. In Troth's folder, run: pip install '.[mail]'")
