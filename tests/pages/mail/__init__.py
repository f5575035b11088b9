"""The mail page, in a browser, with real mail servers and a scripted model behind it."""
