"""A package, so that the browser and its event loop end before the tests of other folders start."""
