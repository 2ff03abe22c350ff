"""The errors that mean the user's input is at fault."""


class InputError(ValueError):
    """Bad input. The message names the cause and the way out; the command line prints it and exits with 2."""


class ModelFileError(InputError):
    """A model file that is damaged, altered or from a newer release."""
