"""Encoded records that outlast a process."""

import numpy as np

from stream_er.encoding.layout import Encoded, EncodedRows
from stream_er.kernels import Array
from stream_er.storage.array_file import ArrayFile

_NAMES = [f"matcher.{name}" for name in Encoded._fields]


class SavedRows(EncodedRows):
    def to_save(self, gaps: Array) -> dict[str, Array]:
        """It first erases the rows `gaps`, whose records are gone. Staged rows are left out."""
        records = self.arrays.records
        gaps = gaps[records["value_count"][gaps] > 0]
        parts = zip(("value", "word", "text"), self.arrays[1:], self._used[1:], strict=True)
        for name, array, used in parts if len(gaps) else ():
            bounds = np.append(records[name][: len(self)], used)
            starts, lengths = bounds[gaps], bounds[gaps + 1] - bounds[gaps]
            firsts = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
            array.view(f"V{array.itemsize}")[firsts + np.arange(len(firsts))] = bytes(1)
        for name in ("hash", "word_count", "value_count", "embedding"):
            records[name][gaps] = 0
        kept = (array[:used] for array, used in zip(self.arrays, self._used, strict=True))
        return dict(zip(_NAMES, kept, strict=True))

    def load(self, file: ArrayFile) -> None:
        both = zip(_NAMES, self.arrays, strict=True)
        self.arrays = Encoded(*(file.with_room(name, array.dtype) for name, array in both))
        self._used = self._staged = list(map(file.length, _NAMES))
