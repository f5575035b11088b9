from troth.server import Outside


def open_gate(request, call):
    def failure(_result):
        return "The gate is stuck." if request["why"] == "stuck" else None

    return Outside(lambda: {"ok": True}, {"ok": True, "unknown": True}, failure=failure)
