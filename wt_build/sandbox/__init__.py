"""A private copy of the project: copy, mount, run, undo, and end every process."""
