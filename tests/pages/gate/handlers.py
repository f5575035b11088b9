def open_gate(request, call):
    return {"ok": True}
