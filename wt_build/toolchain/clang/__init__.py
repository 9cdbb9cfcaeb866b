"""Clang, as the tuner sees it."""
