"""Where models come from: this computer, Hugging Face, and the starter."""
