"""Failures whose message is written for the user."""


class EngineError(Exception):
    pass


class ModelError(EngineError):
    pass


class TemplateError(EngineError):
    pass


class RefusedError(EngineError):
    """The message itself is at fault, and nothing was begun."""


class CancelledError(EngineError):
    pass


class OutOfMemoryError(ModelError):
    pass
