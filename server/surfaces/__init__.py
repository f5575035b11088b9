"""The ways in to the pipeline."""
