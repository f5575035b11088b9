"""Learn a contract by experiment, from a server that has none. The ordinary suite then judges the server by it."""
