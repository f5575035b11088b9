"""Public servers, as their packages install them, and the contracts for them in examples/."""
