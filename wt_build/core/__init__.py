"""Decisions, the option table, the lock, staleness and the plan. Standard library only."""
