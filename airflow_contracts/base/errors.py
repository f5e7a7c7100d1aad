"""What can stop a check. Bad data is not here: it is a verdict."""


class GateError(Exception):
    """The batch could not be checked. The message says why, and holds no cell values."""


class UsageError(GateError):
    """An argument or a setting is wrong, so trying again cannot help."""


class ContractError(UsageError):
    """A contract or a teams file is wrong. Each problem has its file, line and fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class SourceError(GateError):
    """The source could not be fetched. Trying again may help."""


class MissingSourceError(SourceError, FileNotFoundError):
    """The source does not exist, or not yet."""


class LoadError(GateError):
    """The database did not take the rows, and is as it was. Trying again may help."""


class StoreError(GateError):
    """The store could not be read or written. Trying again may help."""
