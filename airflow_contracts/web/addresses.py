"""Every page is in one folder and takes its subject as a query, so relative links work under any prefix."""

from urllib.parse import urlencode

PREFIX = "/contracts"


def address(page: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{page or './'}?{given}" if given else page or "./"
