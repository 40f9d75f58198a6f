"""Search by words, in a full-text index beside the store. It needs no model and no LSH tables."""
