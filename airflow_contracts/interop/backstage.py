from typing import Any


def export(contract: Any) -> Any:
    raise NotImplementedError
