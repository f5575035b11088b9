"""A reading list: SQLite, counted ids, Markdown with emoji, refusals in prose, pages and a trash."""

import json
import sqlite3
import sys
from contextlib import closing, contextmanager

sys.dont_write_bytecode = True

from _support import FLAG, NUMBER, TEXT, TEXTS, App, fault, text  # noqa: E402

SCHEMA = """CREATE TABLE IF NOT EXISTS bookmarks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, url TEXT, title TEXT, note TEXT, tags TEXT,
    trashed INTEGER DEFAULT 0, visits INTEGER DEFAULT 0, added TEXT DEFAULT CURRENT_TIMESTAMP)"""
ID, PAGE = {"bookmark_id": NUMBER}, {"limit": NUMBER | {"default": 10, "minimum": 1}, "offset": NUMBER}
app = App("reading-list")


@contextmanager
def database():
    with closing(sqlite3.connect("bookmarks.db", timeout=60)) as db, db:
        db.row_factory = sqlite3.Row
        db.execute(SCHEMA)
        yield db


def pack(tags):
    return None if tags is None else json.dumps(sorted({tag.strip().lower() for tag in tags} - {""}))


def card(row, preview=False):
    note = row["note"][:40] + "…" if preview and len(row["note"]) > 40 else row["note"]
    lines = [f"### 🔖 {row['title']}", f"- **ID:** {row['id']}", f"- 🔗 {row['url']}"]
    lines += [f"- 🏷️ {', '.join(json.loads(row['tags'])) or '(none)'}", f"- 🕒 {row['added']} · {row['visits']} visits"]
    return "\n".join([*lines, f"- 📝 {note}"])


def page(rows, limit=10, offset=0):
    if not (shown := rows[offset : offset + limit]):
        return "📭 Nothing here."
    heading = f"## 📚 Bookmarks {offset + 1}-{offset + len(shown)} of {len(rows)}"
    return "\n\n".join([heading, *(card(row, preview=True) for row in shown)])


def missing(number):
    return f"Hmm, I couldn't find bookmark #{number}."


@app.tool(
    "add_bookmark",
    "Save a link. Tags are lower-cased and sorted.",
    {"url": text("https:// is added if there is no scheme"), "title": TEXT},
    {"note": TEXT, "tags": TEXTS},
    destructiveHint=False,
)
def add(url, title, note="", tags=()):
    if not url.strip():
        return "Please give me a link to save."
    values = (url if "://" in url else f"https://{url}", title, note, pack(tags))
    with database() as db:
        number = db.execute("INSERT INTO bookmarks (url, title, note, tags) VALUES (?, ?, ?, ?)", values).lastrowid
    return f"✅ Saved **{title}** as bookmark #{number}"


@app.tool("show_bookmark", "Show a bookmark with its whole note.", ID, readOnlyHint=True)
def show(bookmark_id):
    with database() as db:
        if fault("bookmarks-show-writes"):
            db.execute("UPDATE bookmarks SET visits = visits + 1 WHERE id = ? AND NOT trashed", (bookmark_id,))
        row = db.execute("SELECT * FROM bookmarks WHERE id = ? AND NOT trashed", (bookmark_id,)).fetchone()
    return card(row) if row else missing(bookmark_id)


@app.tool("record_visit", "Count one visit to a bookmark.", ID, destructiveHint=False, idempotentHint=False)
def visit(bookmark_id):
    with database() as db:
        count = db.execute(
            "UPDATE bookmarks SET visits = visits + 1 WHERE id = ? AND NOT trashed", (bookmark_id,)
        ).rowcount
    return f"👣 Visit to #{bookmark_id} recorded" if count else missing(bookmark_id)


@app.tool(
    "edit_bookmark",
    "Change a bookmark. What is left out stays; tags replace the old ones.",
    ID,
    {"title": TEXT, "note": TEXT, "tags": TEXTS},
    idempotentHint=True,
)
def edit(bookmark_id, title=None, note=None, tags=None):
    which = "url = (SELECT url FROM bookmarks WHERE id = ?)" if fault("bookmarks-edit-by-url") else "id = ?"
    changes = "title = coalesce(?, title), note = coalesce(?, note), tags = coalesce(?, tags)"
    with database() as db:
        statement = f"UPDATE bookmarks SET {changes} WHERE {which} AND NOT trashed"
        count = db.execute(statement, (title, note, pack(tags), bookmark_id)).rowcount
    return f"✏️ Updated bookmark #{bookmark_id}" if count else missing(bookmark_id)


@app.tool("trash_bookmark", "Move a bookmark to the trash, from where it can be restored.", ID, idempotentHint=True)
def trash(bookmark_id):
    with database() as db:
        count = db.execute("UPDATE bookmarks SET trashed = 1 WHERE id = ? AND NOT trashed", (bookmark_id,)).rowcount
    return f"🗑️ Moved #{bookmark_id} to the trash" if count else missing(bookmark_id)


@app.tool("restore_bookmark", "Take a bookmark out of the trash.", ID, idempotentHint=True)
def restore(bookmark_id):
    with database() as db:
        count = db.execute("UPDATE bookmarks SET trashed = 0 WHERE id = ? AND trashed", (bookmark_id,)).rowcount
    return f"♻️ Restored #{bookmark_id}" if count else f"The trash holds nothing with the ID {bookmark_id}."


@app.tool("list_bookmarks", "Newest first, with previews of notes.", None, PAGE | {"in_trash": FLAG}, readOnlyHint=True)
def listing(in_trash=False, **paging):
    with database() as db:
        rows = db.execute("SELECT * FROM bookmarks WHERE trashed = ? ORDER BY id DESC", (in_trash,)).fetchall()
    return page(rows, **paging)


@app.tool(
    "search_bookmarks", "Search links, titles and notes, but not the trash.", {"q": TEXT}, PAGE, readOnlyHint=True
)
def search(q, **paging):
    with database() as db:
        rows = db.execute("SELECT * FROM bookmarks ORDER BY id DESC").fetchall()
    if not fault("bookmarks-search-finds-trash"):
        rows = [row for row in rows if not row["trashed"]]
    return page(
        [row for row in rows if any(q.lower() in row[key].lower() for key in ("url", "title", "note"))], **paging
    )


if __name__ == "__main__":
    app.run()
