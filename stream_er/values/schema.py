"""Which field each column holds."""

import msgspec

from stream_er.values.field import NAME_PARTS, Field
from stream_er.values.headers import header_key, read_header
from stream_er.values.kinds import Kind


class Schema(msgspec.Struct, frozen=True):
    """Travels in a model bundle, so it holds no record's values."""

    columns: dict[str, Field] = {}
    # By source and then column, where a source writes its dates or numbers in its own way.
    sources: dict[str, dict[str, Field]] = {}
    overridden: tuple[str, ...] = ()  # columns whose kind the user set, which no other takes on

    def field(self, source: str, column: str) -> Field:
        """The column's field, which for a new column comes from its name alone."""
        known = column if column in self.columns else self._same_column(column)
        if known is not None:
            return self.sources.get(source, {}).get(known) or self.columns[known]
        guess = read_header(column).field
        for other, field in self.columns.items():
            is_synonym = guess.name in (field.name, read_header(other).field.name)
            is_own_kind = other in self.overridden and field.kind is not guess.kind
            if is_synonym and field.kind is not Kind.IGNORED and not is_own_kind:
                return field
        if guess.name == "name" and all(part in self.columns.values() for part in NAME_PARTS):
            return Field(guess.name, Kind.NAME, is_split_name=True)
        taken = {field.name for field in self.columns.values() if field.kind is not Kind.IGNORED}
        return guess.set_apart() if guess.name in taken else guess

    def _same_column(self, column: str) -> str | None:
        key = header_key(column)
        return next((other for other in self.columns if header_key(other) == key), None)
