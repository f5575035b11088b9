"""Planted faults. Each is a subclass of a correct store with one thing wrong, in the module of its kind.

The fault `some-name` in faults.json is the class `SomeName`. A fault that lies in a tool and not in the store
has a method `rewire(server)`, which is called once the tools are registered.
"""

import json
from importlib import import_module
from pathlib import Path

CATALOGUE = json.loads((Path(__file__).parent.parent / "faults.json").read_bytes())


def store_class(name: str) -> type:
    module = import_module(f".{CATALOGUE[name]['kind'].replace('-', '_')}", __name__)
    return getattr(module, name.title().replace("-", ""))
