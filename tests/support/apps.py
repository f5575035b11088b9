"""The server's parts in the test's own process."""

from troth.contract import load
from troth.server import open_store
from troth.server.assembly import assembled, bundled_modules
from troth.server.handlers.callers import Caller
from troth.server.pipeline.dispatch import Pipeline
from troth.server.pipeline.loading import apps_in

STDIO = Caller("mcp", "stdio")


def pipeline_for(store, *contracts, own=(), allow_read=()):
    return Pipeline(store, assembled(contracts, own), allow_read)


def with_data(db, app, work):
    """One write, as a command of the app would make it. `app` may be the name of a bundled contract."""
    with open_store(str(db), apps_in(bundled_modules(load(app)))[0] if isinstance(app, str) else app) as store:
        return store.write(work)
