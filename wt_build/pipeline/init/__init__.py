"""`warmtuner init`: works out how a project is built, and tries its likely workloads."""
