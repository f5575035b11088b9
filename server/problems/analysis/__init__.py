"""What past bets say about the next ones. Only `fits` needs SciPy, and only `calibration` imports it."""
