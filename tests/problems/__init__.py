"""Tests of the problems contract."""
