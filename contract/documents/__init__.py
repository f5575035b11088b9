"""JSON values, paths and schemas, and the files that hold them. Nothing here knows what a contract is."""
