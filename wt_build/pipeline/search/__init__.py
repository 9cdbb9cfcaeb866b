"""Stage 3: build and time the candidates that the strategy asks for."""
