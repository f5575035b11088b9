"""One pure model of a collection. It knows operations and outcomes, and nothing of tools, paths or connections."""
