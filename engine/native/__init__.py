"""The one part that touches llama.cpp."""
