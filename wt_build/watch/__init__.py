"""Keeps the profile fresh while the sources are edited."""
