"""The recorded compile and link graph, and candidates built by replaying it."""
