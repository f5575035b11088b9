"""The reference server. It is run with `troth serve`; nothing here is public."""
