"""The consume agent: validates input messages, and appends them to the log as entries.

A message that cannot be used goes into the log too, as a rejection, so that its dead letter commits
with its offset. Nothing here depends on a model or on the store.
"""

from collections.abc import AsyncIterator, Mapping, Sequence

from stream_er import metrics
from stream_er.engine.log import Propose, Switch
from stream_er.errors import InputError
from stream_er.matching.kept import read_provenance
from stream_er.settings import Settings
from stream_er.training.promotion import objection
from stream_er_agents.kafka.inputs import Fetched
from stream_er_agents.kafka.log import Log
from stream_er_agents.messages.chunks import Assembler
from stream_er_agents.messages.frames import Rejection, Span
from stream_er_agents.messages.labels import decode_label
from stream_er_agents.messages.topics import Topics
from stream_er_agents.messages.wire import Received
from stream_er_agents.sources.decoders import Decoders

# How much of a rejected message, and of the reason, its dead letter keeps.
_KEPT_BYTES = 64 << 10
_KEPT_REASON = 500
_LOST = "messages up to this offset were removed from the topic before they were read"


async def consume(batches: AsyncIterator[list[Fetched]], intake: "Intake", log: Log) -> None:
    """It acknowledges nothing: an input's position moves only when the resolve agent commits."""
    async for batch in batches:
        with metrics.stage("intake"):
            spans = [intake.span(fetched) for fetched in batch]
        await log.append_spans(spans)


class Intake:
    """Decodes each input partition's messages, in order, into spans of the log."""

    def __init__(self, settings: Settings, positions: Mapping[str, int]) -> None:
        self._topics = Topics.under(settings.kafka.prefix)
        self._model_settings = settings.model
        self.decoders = Decoders(settings)
        # A message that cannot be read may hold a dropped column anywhere.
        self._kept_bytes = 0 if settings.input.drop else _KEPT_BYTES
        self._positions = dict(positions)
        self._bundles: dict[str, Assembler] = {}
        self._refused_bundles: list[Rejection] = []

    def span(self, fetched: Fetched) -> Span:
        stream = str(fetched.stream)
        span = Span(stream, self._positions.get(stream, 0), fetched.end)
        if fetched.lost:
            self._bundles.pop(stream, None)
            span.rejections.append(Rejection(fetched.end - 1, _LOST))
        elif fetched.stream.topic == self._topics.models:
            self._add_bundles(span, fetched.messages)
        else:
            is_label = fetched.stream.topic == self._topics.labels
            decode = (
                decode_label if is_label else self.decoders.by_topic[fetched.stream.topic].decode
            )
            for message in fetched.messages:
                try:
                    if (entry := decode(message, stream)) is None:
                        span.skipped.append(message.offset)
                    else:
                        span.entries.append(entry)
                except InputError as error:
                    span.rejections.append(_rejection(message, error, self._kept_bytes))
        self._positions[stream] = span.end
        return span

    def _add_bundles(self, span: Span, messages: Sequence[Received]) -> None:
        if span.stream not in self._bundles:
            self._bundles[span.stream] = Assembler("the model", self._refuse_bundle)
        assembler = self._bundles[span.stream]
        for message in messages:
            if (bundle := assembler.add(message)) is not None:
                told = read_provenance(bundle)
                kind = (
                    Propose if told.objection or objection(told, self._model_settings) else Switch
                )
                span.entries.append(kind(bundle, origin=(span.stream, message.offset)))
        # Chunks wait in memory only, so a restart must read them again.
        if assembler.first_offset is not None:
            span.end = assembler.first_offset
        span.rejections, self._refused_bundles = self._refused_bundles, []

    def _refuse_bundle(self, offset: int, error: InputError) -> None:
        self._refused_bundles.append(Rejection(offset, str(error)[:_KEPT_REASON]))


def _rejection(message: Received, error: InputError, kept_bytes: int) -> Rejection:
    key, value = (part and part[:kept_bytes] for part in (message.key, message.value))
    return Rejection(message.offset, str(error)[:_KEPT_REASON], key, value)
