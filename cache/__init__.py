"""Model state for prefixes already read, kept in RAM and on disk. Knows no Qt and no llama.cpp."""
