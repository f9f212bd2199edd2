"""The evidence for a machine with an NVIDIA card and no network. Packing and building need only Python."""
