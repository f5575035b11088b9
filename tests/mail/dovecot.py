"""A Dovecot of the tests' own, and a mailbox in it."""

import grp
import os
import pwd
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from email import message_from_bytes, policy
from pathlib import Path

from imapclient import IMAPClient

from tests.support.activities import fresh
from tests.support.processes import PATIENCE, await_listening, free_port, stop
from tests.support.programs import require
from tests.support.tls import make_certificate

PASSWORD = 'open "sesame" \\ 1'
FOLDERS = INBOX, SENT, DRAFTS = "INBOX", "送信済み", "Unfinished"

# Any name signs in, to a mailbox of its own. The folders have names that only their special use explains.
_CONFIG = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
protocols = imap
listen = 127.0.0.1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
first_valid_gid = 0
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = {storage}:~/mail
mail_fsync = never
mail_max_userip_connections = 100
ssl_cert = <{home}/certificate.pem
ssl_key = <{home}/certificate.pem
passdb {{
  driver = passwd-file
  args = username_format=anyone {home}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={home}/users/%u
}}
namespace inbox {{
  inbox = yes
  mailbox {sent} {{
    special_use = \\Sent
    auto = create
  }}
  mailbox {drafts} {{
    special_use = \\Drafts
    auto = create
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap {{
  process_limit = 100
  service_count = 0
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


@dataclass(frozen=True)
class Dovecot:
    port: int
    tls_port: int
    certificate: Path
    """Self-signed for 127.0.0.1, with its key."""

    @contextmanager
    def mailbox(self, user=None):
        with IMAPClient("127.0.0.1", self.port, ssl=False, timeout=PATIENCE) as client:
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.login(user := user or f"{fresh()}@example.org", PASSWORD)
            yield Mailbox(client, user, self.port)


@dataclass(frozen=True)
class Mailbox:
    """As another mail program sees it."""

    client: IMAPClient
    user: str
    port: int

    def environment(self, smtp_port):
        return {
            "TROTH_MAIL_ADDRESS": "Olive Owner <olive@example.org>",
            "TROTH_MAIL_USER": self.user,
            "TROTH_MAIL_PASSWORD": PASSWORD,
            "TROTH_MAIL_TOKEN": "",
            "TROTH_MAIL_IMAP": f"imap://127.0.0.1:{self.port}",
            "TROTH_MAIL_SMTP": f"smtp://127.0.0.1:{smtp_port}",
        }

    def add(self, *messages, folder=INBOX, seen=False):
        flags = [rb"\Seen"] if seen else []
        self.client.multiappend(folder, [{"msg": each, "flags": flags} for each in messages])

    def messages(self, folder):
        return [message_from_bytes(each, policy=policy.default) for each in self.fetch(folder, b"BODY[]")]

    def fetch(self, folder, item):
        self.client.select_folder(folder, readonly=True)
        return [each[item] for each in self.client.fetch(self.client.search(), [item]).values()]

    def empty(self):
        for folder in FOLDERS:
            if self.client.select_folder(folder)[b"EXISTS"]:
                self.client.delete_messages(self.client.search(), silent=True)
            self.client.close_folder()


@contextmanager
def running_dovecot(storage="mdbox"):
    program = require("/usr/sbin/dovecot", "install Debian's dovecot-imapd package")
    # Dovecot keeps no mail as root. Its folder is not under pytest's, which only its owner may enter.
    user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    as_user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        os.chown(home, user.pw_uid, user.pw_gid)
        dovecot = Dovecot(free_port(), free_port(), home / "certificate.pem")
        make_certificate(dovecot.certificate)
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name, "sent": SENT, "drafts": DRAFTS}
        config = _CONFIG.format(home=home, storage=storage, **names, **vars(dovecot))
        (home / "dovecot.conf").write_text(config, encoding="utf-8")
        (home / "passwords").write_text(f"anyone:{{PLAIN}}{PASSWORD}\n")
        for each in home.iterdir():
            os.chown(each, user.pw_uid, user.pw_gid)
        process = subprocess.Popen([program, "-F", "-c", home / "dovecot.conf"], cwd=home, **as_user)
        try:
            await_listening(process, dovecot.port)
            yield dovecot
        finally:
            stop(process)
