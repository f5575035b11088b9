"""Plan a run, carry it out, decide where each fault is reported, and say what was left out."""
