"""The contract format: what a manifest declares, and how a folder is loaded."""
