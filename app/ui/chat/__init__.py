"""The middle of the window: the transcript and the composer."""
