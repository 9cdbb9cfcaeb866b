"""Stage 5: store a confirmed winner."""
