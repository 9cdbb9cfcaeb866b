"""Collecting records, pretraining a policy on them, and evaluating it."""
