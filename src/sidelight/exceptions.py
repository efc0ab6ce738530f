"""The errors that a user can put right."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and what to do; the CLI exits with 2."""


class UncheckedError(InputError):
    """There is too little to work with. A gate counts that as data that could not be checked."""


class UnreadableError(InputError):
    """One file cannot be used. It is skipped and listed with this message, and the run goes on."""
