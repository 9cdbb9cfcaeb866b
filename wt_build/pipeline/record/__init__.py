"""Stage 1: build the project in a copy, record the build, and learn what it prints."""
