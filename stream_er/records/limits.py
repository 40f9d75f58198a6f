"""How large a record may be, from any format. Past a limit it is refused, never cut short."""

# Column names and values together, as UTF-8. A record must fit in a Kafka message of 1 MB.
MAX_RECORD_BYTES = 512 * 1024
# One record's text before it is parsed: escapes such as \u00e9 triple the size of a letter.
MAX_RAW_BYTES = 4 * MAX_RECORD_BYTES
# Columns that hold a value, after flattening.
MAX_FIELDS = 2000
# Objects and lists inside one another. The record itself is the first level.
MAX_DEPTH = 32
# Characters in an id, a source or a flattened column name.
MAX_KEY_LENGTH = 1024

TOO_LARGE = f"the record is larger than the limit of {MAX_RECORD_BYTES // 1024} KiB"
TOO_MANY_FIELDS = f"the record has more fields than the limit of {MAX_FIELDS}"
TOO_DEEP = f"the record is nested deeper than the limit of {MAX_DEPTH} levels"
