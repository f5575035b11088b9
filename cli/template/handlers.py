"""One function per tool. Troth has checked the schema, the key, the revision and the immutable url by now."""

from models import Create, Delete, Deleted, Get, Query, Saved, Update

from troth.server import Call


def create_bookmark(request: Create, call: Call) -> Saved:
    call.collection().put(call.items[0])
    return Saved(id=request.id, revision=call.revision)


def update_bookmark(request: Update, call: Call) -> Saved:
    # The stored bookmark, with the given fields changed.
    bookmark = call.items[0]
    call.collection().put(bookmark)
    return Saved(id=request.id, revision=call.revision)


def delete_bookmark(request: Delete, call: Call) -> Deleted:
    call.collection().delete(request.id)
    return Deleted(id=request.id)


def get_bookmark(request: Get, call: Call) -> dict[str, object]:
    return call.page()


def list_bookmarks(request: Query, call: Call) -> dict[str, object]:
    return call.page()
