"""GCC as a toolchain."""
