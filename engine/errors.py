"""Failures whose message is written for the user."""


class EngineError(Exception):
    pass


class ModelError(EngineError):
    pass


class TemplateError(EngineError):
    pass


class TooLongError(EngineError):
    pass


class CancelledError(EngineError):
    pass
