"""What any app gets from the server, tried on the tracker of examples/."""
