"""The five stages of a tuning, and the commands that are made of them."""
