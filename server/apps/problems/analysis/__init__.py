"""What past bets say about the next ones. SciPy is needed only by `fits`, and so by the calibration."""
