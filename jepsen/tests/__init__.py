"""Tests of the checker, and of the files that a run leaves."""
