"""What applying changes, told without a secret."""

from typing import Any, Literal

from pydantic import BaseModel

from rota_api.manifests.paths import Fields, leaves


class FieldChange(BaseModel):
    field: str
    old: Any
    new: Any


class Change(BaseModel):
    action: Literal["create", "update", "delete"]
    kind: str
    key: str
    name: str
    fields: list[FieldChange] = []


class Plan(BaseModel):
    id: str = ""
    """Stands for these changes to the objects as they are now."""
    changes: list[Change] = []
    unchanged: int = 0
    notes: list[str] = []


def between(before: Fields, after: Fields, secrets: tuple[str, ...]) -> list[FieldChange]:
    olds, news = dict(leaves(before, secrets)), dict(leaves(after, secrets))
    changes = []
    for path in news | olds:
        old, new = olds.get(path), news.get(path)
        if old != new:
            if path in secrets:
                old, new = "(secret)" if old else None, "(new secret)" if new else None
            changes.append(FieldChange(field=path, old=old, new=new))
    return changes
