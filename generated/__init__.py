"""pydantic models of the bundled contracts. `troth generate` writes them."""
