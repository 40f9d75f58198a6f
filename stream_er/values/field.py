"""What one column means, and how its source writes it."""

import msgspec

from stream_er.values.kinds import Kind


class Field(msgspec.Struct, frozen=True, omit_defaults=True):
    """Columns whose fields have one name are compared with each other."""

    name: str
    kind: Kind
    day_first: bool = False  # 03/04/1990 is in April
    decimal_comma: bool = False  # 1,299 is a little over one
    is_whole_record: bool = False  # a person's name, and then their details
    is_listing: bool = False  # a place's name, street address and details
    is_split_name: bool = False  # a whole name, which is compared as a given name and a surname
    fillers: tuple[int, ...] = ()  # hashes of the dataset's own placeholders, once normalised

    def set_apart(self) -> "Field":
        """Under a name of its own, where the field of its name has another kind."""
        return msgspec.structs.replace(self, name=f"{self.name}_{self.kind.name.lower()}")


NAME_PARTS = Field("given_name", Kind.GIVEN_NAME), Field("surname", Kind.SURNAME)
