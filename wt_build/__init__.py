"""WarmTuner. The shim imports this package on every compiler call, so it stays empty."""
