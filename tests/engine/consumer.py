"""What a consumer of the events knows. It checks each event against those before it."""

from stream_er.engine.events import EntityEvent, MatchEvent, ReviewEvent


class Consumer:
    def __init__(self):
        self.entity_of, self.members, self.successors, self.seen_ids = {}, {}, {}, set()
        self.matches, self.reviews = {}, {}  # the last event for each open pair
        self.last_event = 0
        # A person's decision may retire the older id, and its undo may bring that back.
        self.is_deciding, self.may_return = False, set()

    def __call__(self, events):
        for event in events:
            self.last_event += 1
            assert event.event_id == self.last_event
            if isinstance(event, EntityEvent):
                self._move(event)
            elif isinstance(event, MatchEvent | ReviewEvent):
                self._tell(event)

    def _move(self, event):
        old, new = event.previous_id, event.entity_id
        assert event.records
        for key in event.records:
            assert self.entity_of.pop(key, None) == old
        if old:
            self.members[old] -= set(event.records)
            assert (not self.members[old]) == (event.change in ("merged", "deleted"))
            if not self.members[old]:
                del self.members[old]
        if new:
            if self.is_deciding and new in self.may_return and event.change == "split":
                self.successors.pop(new, None)
            else:
                assert new in self.members or new not in self.seen_ids, "a retired id came back"
            if event.change in ("created", "changed"):
                assert (new not in self.seen_ids) == (event.change == "created")
            self.seen_ids.add(new)
            self.members.setdefault(new, set()).update(event.records)
            self.entity_of.update(dict.fromkeys(event.records, new))
        if event.change == "merged":
            assert int(new[1:]) < int(old[1:]) or self.is_deciding
            self.successors[old] = new
            if self.is_deciding:
                self.may_return.add(old)

    def _tell(self, event):
        assert event.left < event.right
        told = self.matches if isinstance(event, MatchEvent) else self.reviews
        ends = frozenset((event.left, event.right))
        if isinstance(event, MatchEvent):
            ours, theirs = self.entity_of.get(event.left), self.entity_of.get(event.right)
            assert event.entity_id == (ours if ours == theirs else None)
            assert event.retracted == (event.reason is not None)
            assert (event.reason == "deleted") == (None in (ours, theirs))
            assert (event.reason in (None, "still_together")) == (event.entity_id is not None)
        if event.retracted:
            del told[ends]
        else:
            assert ends not in self.matches
            told[ends] = event
