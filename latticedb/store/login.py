"""Who connects to Neo4j."""

import os
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Login:
    username: str = "neo4j"
    password: str | None = field(default=None, repr=False)
    database: str | None = None

    @classmethod
    def from_environment(cls) -> "Login":
        return cls(
            os.environ.get("NEO4J_USERNAME") or cls.username,
            os.environ.get("NEO4J_PASSWORD") or None,
            os.environ.get("NEO4J_DATABASE") or None,
        )
