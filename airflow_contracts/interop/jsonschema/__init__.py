from typing import Any


def recognises(document: Any) -> bool:
    return False


def objects(document: Any, file: Any) -> Any:
    raise NotImplementedError


def export(contract: Any) -> Any:
    raise NotImplementedError
