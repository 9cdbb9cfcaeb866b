"""What GCC and binutils can do and what they report."""
