"""The store on both engines: opening, migrating, failing, and its upkeep."""
