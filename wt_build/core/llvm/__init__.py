"""Does for Clang what the plugin does for GCC, by editing a unit's LLVM IR between compiles."""
