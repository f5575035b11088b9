"""The frame of the owner's pages. Each contract brings its own in a `pages` module."""
