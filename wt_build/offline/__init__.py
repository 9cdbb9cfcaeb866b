"""The offline half of the tuner: collecting records and evaluating policies."""
