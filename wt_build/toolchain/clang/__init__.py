"""What is read from Clang."""
