"""Files as the text and pictures that a model gets. Each format's library is imported when first needed."""
