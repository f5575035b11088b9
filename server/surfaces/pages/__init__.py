"""The frame of the owner's pages. Each app brings its own pages and panels."""
