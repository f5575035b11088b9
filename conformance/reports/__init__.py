"""Reports. They consume a run's events and results, and never touch the target."""
