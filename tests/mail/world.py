"""Everything outside Troth that mail needs, and a server that is pointed at it."""

import time
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pytest

from tests.mail.dovecot import Dovecot, Mailbox, running_dovecot
from tests.mail.model import Model, running_model
from tests.mail.smtp import Smtp, running_smtp
from tests.support.owner import sql
from tests.support.processes import PATIENCE, serving


@dataclass(frozen=True)
class World:
    dovecot: Dovecot
    mailbox: Mailbox
    smtp: Smtp
    model: Model

    def environment(self):
        return self.mailbox.environment(self.smtp.port) | self.model.environment()

    @contextmanager
    def serving(self, db, *flags, **settings):
        """`settings` change the account's variables, each named without TROTH_MAIL_."""
        changed = {f"TROTH_MAIL_{name}": value for name, value in settings.items()}
        with pytest.MonkeyPatch.context() as patch:
            for name, value in (self.environment() | changed).items():
                patch.setenv(name, value)
            # The model's client loads the trust store for each call, and the machine's is large.
            patch.setenv("SSL_CERT_FILE", str(self.dovecot.certificate))
            with serving(db, "--contract", "mail", "--contract", "workspace", *flags) as served:
                # Other tests' servers are to have no account.
                patch.undo()
                yield served

    @contextmanager
    def for_one_test(self):
        # Dovecot ends a connection that is idle for 30 minutes, as one would be between the tests of a long run.
        with self.dovecot.mailbox(self.mailbox.user) as mailbox:
            mailbox.empty()
            self.smtp.reset()
            self.model.reset()
            yield replace(self, mailbox=mailbox)
        self.smtp.released.set()
        assert self.model.faults == []


def forget_replies(db):
    sql(db, "DELETE FROM items WHERE collection IN ('replies', 'external_calls')")


def eventually(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


@contextmanager
def running_world():
    """Its mailbox is not connected, except within `for_one_test`."""
    with running_dovecot() as dovecot, running_smtp() as smtp, running_model() as model:
        with dovecot.mailbox() as mailbox:
            world = World(dovecot, mailbox, smtp, model)
        yield world
