"""The tracker's contract in each of its variants: `python -m tests.tracker.contract DIR [VARIANT...]` writes one."""

import json
import sys
from pathlib import Path

VARIANTS = {
    "refuse": "A project with tickets, and a ticket with comments, refuse their delete",
    "keep": "Tickets and comments outlast their parent",
    "undeclared": "The contract has no `onDelete`, and the server cascades",
    "undeclared-refuses": "The contract has no `onDelete`, and the server refuses",
    "made-ids": "The server makes the ids of projects",
    "nested": "A ticket's fields are in an object, writes name its project, and one tool lists and nothing gets",
    "no-get": "Tickets are written by their id alone, and only listed",
    "default-filter": "The list leaves out archived tickets unless it is asked for them, and a tool archives",
    "required-query": "The list of tickets needs a query",
    "required-filter": "The list of tickets needs a status",
    "all-projects": "One more tool lists the tickets of every project",
    "milestones": "A project also has milestones, whose ids callers choose",
    "offsets": "Tickets are paged by offset",
    "fixed-pages": "The list of tickets takes no limit",
    "restarts": "A cursor of another read starts this one from its beginning",
    "short-pages": "Each page is cut before it is filtered, so it may be short or empty and still have a cursor",
    "shuffled": "The order of tickets differs with the limit",
    "loose-search": "A search ignores case, finds parts of words, and also looks in labels",
}
CODES = ("invalid-input", "unknown-tool", "exists", "no-project", "no-ticket", "has-tickets", "has-comments")
MILESTONE_CODES = ("no-milestone", "has-milestones")
PAGE = 7

TEXT = {"type": "string", "minLength": 1, "maxLength": 200}
STATUS = {"type": "string", "enum": ["open", "doing", "done"]}
PRIORITY = {"type": "integer", "minimum": 1, "maximum": 5}
KIND = {"type": "string", "enum": ["team", "private"]}
CURSOR = {"type": "string", "minLength": 1, "maxLength": 2000}
LIMIT = {"type": "integer", "minimum": 1, "maximum": 20, "default": PAGE}


def closed(required, optional=None):
    properties = required | (optional or {})
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def array(items):
    return {"type": "array", "items": items, "maxItems": 5}


def tool(effect, schema, **words):
    return {"description": f"A {effect}.", "effect": effect, "input": schema, **words}


def writes(collection, mode, schema, **words):
    return tool("write", schema, writes={"collection": collection, "items": "$", "mode": mode} | words)


def lists(collection, schema, paging, **words):
    reads = [{"collection": collection, "items": "$.items[*]"} | words]
    return tool("read", schema, reads=reads, **({"paging": paging} if paging else {}))


def gets(collection, error):
    reads = {"collection": collection, "items": "$.item", "byId": "$.id", "ifMissing": {"error": error}}
    return tool("read", closed({"id": TEXT}), reads=[reads])


def project_tools(on):
    if "made-ids" in on:
        create = writes("projects", "create", closed({"name": TEXT}, {"kind": KIND}), ids="$.item.id")
    else:
        create = writes("projects", "create", closed({"id": TEXT}, {"kind": KIND}), ifExists={"error": "exists"})
    paging = {"cursor": "$.cursor", "next": "$.next", "limit": "$.limit"}
    query = closed({}, {"kind": KIND, "cursor": CURSOR, "limit": LIMIT})
    return {
        "create_project": create,
        "get_project": gets("projects", "no-project"),
        "list_projects": lists("projects", query, paging, filters={"$.kind": "$.kind"}),
        "delete_project": writes("projects", "delete", closed({"id": TEXT}), ifMissing={"error": "no-project"}),
    }


def ticket_list(on):
    optional = {"status": STATUS, "label": TEXT | {"type": ["string", "null"]}, "priorities": array(PRIORITY)}
    filters = {"$.status": "$.status", "$.label": "$.labels", "$.priorities": "$.priority"}
    optional |= {"words": TEXT}
    if "default-filter" in on:
        optional["archived"], filters["$.archived"] = {"type": "boolean", "default": False}, "$.archived"
    required = {"projectId": TEXT}
    for variant, name in (("required-query", "words"), ("required-filter", "status")):
        required |= {name: optional.pop(name)} if variant in on else {}
    if "offsets" in on:
        optional["offset"], paging = {"type": "integer", "minimum": 0}, {"offset": "$.offset"}
    else:
        optional["cursor"], paging = CURSOR, {"cursor": "$.cursor", "next": "$.next"}
    if "fixed-pages" not in on:
        optional["limit"], paging["limit"] = LIMIT, "$.limit"
    search = {"query": "$.words", "in": ["$.title", "$.body"]}
    return lists("tickets", closed(required, optional), paging, parent="$.projectId", filters=filters, search=search)


def ticket_tools(on):
    more = {"body": TEXT | {"maxLength": 1000}, "status": STATUS, "labels": array(TEXT), "priority": PRIORITY}
    changes, project, one = {"title": TEXT} | more, {"projectId": TEXT}, {"id": TEXT}
    missing, inside = {"ifMissing": {"error": "no-ticket"}}, {"parent": "$.projectId"}
    if "nested" in on:
        new = closed(project | {"ticket": closed({"title": TEXT}, more)})
        patch = closed(project | one | {"ticket": closed({}, changes)})
        tools = {
            "create_ticket": writes("tickets", "create", new, items="$.ticket", ids="$.item.id", **inside),
            "patch_ticket": writes("tickets", "patch", patch, value="$.ticket", **missing, **inside),
            "delete_ticket": writes("tickets", "delete", closed(project | one), **missing, **inside),
        }
    else:
        new = closed(project | {"title": TEXT}, more)
        tools = {
            "create_ticket": writes("tickets", "create", new, ids="$.item.id", **inside),
            "patch_ticket": writes("tickets", "patch", closed(one, changes), **missing),
            "delete_ticket": writes("tickets", "delete", closed(one), **missing),
        }
    if not on & {"nested", "no-get"}:
        tools["get_ticket"] = gets("tickets", "no-ticket")
    if "default-filter" in on:
        tools["archive_ticket"] = writes("tickets", "set", closed(one), sets={"$.archived": True}, **missing)
    if "all-projects" in on:
        tools["all_tickets"] = lists("tickets", closed({}), None)
    return tools | {"list_tickets": ticket_list(on)}


def comment_tools():
    ticket, inside = {"ticketId": TEXT}, {"parent": "$.ticketId"}
    paging = {"cursor": "$.cursor", "next": "$.next", "limit": "$.limit", "more": "$.more", "order": "oldest"}
    query = closed(ticket, {"author": TEXT, "cursor": CURSOR, "limit": LIMIT})
    new = closed(ticket | {"text": TEXT}, {"author": TEXT})
    return {
        "add_comment": writes("comments", "append", new, ids="$.item.id", **inside),
        "get_comment": gets("comments", "no-ticket"),
        "list_comments": lists("comments", query, paging, filters={"$.author": "$.author"}, **inside),
        "clear_comments": tool("write", closed(ticket), writes={"collection": "comments", "mode": "clear"} | inside),
    }


def milestone_tools():
    project, inside, missing = {"projectId": TEXT}, {"parent": "$.projectId"}, {"ifMissing": {"error": "no-milestone"}}
    one, goal = project | {"id": TEXT}, {"goal": TEXT}
    by_id = {"collection": "milestones", "items": "$.item", "byId": "$.id"} | missing | inside
    return {
        "create_milestone": writes("milestones", "create", closed(one | goal), ifExists={"error": "exists"}, **inside),
        "patch_milestone": writes("milestones", "patch", closed(one, goal), **missing, **inside),
        "delete_milestone": writes("milestones", "delete", closed(one), **missing, **inside),
        "get_milestone": tool("read", closed(one), reads=[by_id]),
        "list_milestones": lists("milestones", closed(project), None, **inside),
    }


def manifest(variants):
    """With each tool's input schema in place of its file's name."""
    on = set(variants)

    def parent(collection, variable, refusal):
        rule = {"error": refusal} if "refuse" in on else "keep" if "keep" in on else "cascade"
        declared = {} if on & {"undeclared", "undeclared-refuses"} else {"onDelete": rule}
        return {"collection": collection, "variable": variable, "error": f"no-{variable}"} | declared

    project = {"call": "create_project", "arguments": {"id": "${project}"}}
    if "made-ids" in on:
        project |= {"arguments": {"name": "${name}"}, "capture": {"project": "$.item.id"}}
    fields = {"ticket": {"title": "${title}"}} if "nested" in on else {"title": "${title}"}
    ticket = {"call": "create_ticket", "arguments": {"projectId": "${project}"} | fields}
    milestones = {"id": "$.id", "parent": parent("projects", "project", "has-milestones")}
    has_milestones = "milestones" in on
    return {
        "troth": 1,
        "name": "tracker",
        "version": "1.0.0",
        "description": "Projects with tickets, and tickets with comments.",
        "durable": True,
        "concurrent": True,
        "errors": {
            "as": "result",
            "schema": "error.json",
            "code": "$.code",
            "unknownTool": "unknown-tool",
            "codes": {
                each: {"description": f"The refusal {each}."} for each in CODES + MILESTONE_CODES * has_milestones
            },
        },
        "setup": {
            "fresh": ["name" if "made-ids" in on else "project", "title"],
            "steps": [project, ticket | {"capture": {"ticket": "$.item.id"}}],
        },
        "collections": {
            "projects": {"id": "$.id"} | ({"marker": "$.name"} if "made-ids" in on else {}),
            "tickets": {"id": "$.id", "marker": "$.title", "parent": parent("projects", "project", "has-tickets")},
            "comments": {"id": "$.id", "marker": "$.text", "parent": parent("tickets", "ticket", "has-comments")},
        }
        | ({"milestones": milestones} if has_milestones else {}),
        "tools": project_tools(on) | ticket_tools(on) | comment_tools() | (milestone_tools() if has_milestones else {}),
    }


def write(folder, variants):
    declared = manifest(variants)
    files = {"error.json": {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}}
    for name, each in declared["tools"].items():
        files[f"{name}.json"], each["input"] = each["input"], f"{name}.json"
    folder.mkdir(parents=True, exist_ok=True)
    for name, document in (files | {"contract.json": declared}).items():
        (folder / name).write_text(json.dumps(document, indent=2))
    return folder


if __name__ == "__main__":
    write(Path(sys.argv[1]), sys.argv[2:])
