"""The inlining predictor: call sites, features, labels, training and export."""
