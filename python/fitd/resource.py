"""The base of datasets, jobs and models."""

from typing import TYPE_CHECKING, Any

from fitd.fields import Json

if TYPE_CHECKING:
    from fitd.transport import Transport


class Resource:
    """Something on the server. Each field of its JSON is both `it["field"]` and `it.field`."""

    # Python would otherwise iterate by asking for the fields 0, 1 and so on.
    __iter__ = None

    def __init__(self, transport: "Transport", fields: Json) -> None:
        self._transport = transport
        self._fields = fields

    def to_dict(self) -> Json:
        """All of its fields, as the server gave them."""
        return self._fields

    def __getitem__(self, field: str) -> Any:
        return self._fields[field] if field in self._fields else self.to_dict()[field]

    def __contains__(self, field: str) -> bool:
        return field in self.to_dict()

    def __getattr__(self, field: str) -> Any:
        # Notebooks and `copy` probe for private names, which must not lead to a request.
        if not field.startswith("_") and (field in self._fields or field in self):
            return self[field]
        raise AttributeError(f"This {type(self).__name__.lower()} has no {field!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]
