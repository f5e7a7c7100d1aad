"""How a database is read. This is the general way, and an adapter overrides what its database does differently."""

import sqlalchemy as sa


class Reading:
    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def set_up_session(self) -> None:
        """Settings under which values and the order of rows are the same on any server. For this transaction."""

    def has_table(self, schema: str | None, name: str) -> bool:
        """Or a view."""
        return sa.inspect(self.connection).has_table(name, schema)
