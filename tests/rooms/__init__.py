"""Tests of the rooms contract."""
