"""The errors that the library raises. Each message names the cause and the cure, on one line."""


class DhnError(Exception):
    """Base of every error that a caller can cause or cure."""


class InputError(DhnError, ValueError):
    """An image, box, setting or data set that cannot be used."""


class SourceError(DhnError):
    """A camera, video or folder that cannot be read."""


class OutputError(DhnError):
    """A file or window that cannot be written to."""


class ModelError(DhnError):
    """A model file that is missing, damaged or of the wrong kind."""


class BackendError(DhnError):
    """A back end that is absent here, or that gives wrong answers."""
