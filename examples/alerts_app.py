"""A Faust app that acts on stream-er's alerts: `python alerts_app.py worker --without-web`."""

import faust

from stream_er.settings import load_settings
from stream_er_agents.faust_records import MatchMessage, public_topics

kafka = load_settings().kafka
app = faust.App(
    f"{kafka.prefix}-alerts-example",
    broker=[f"kafka://{address.strip()}" for address in kafka.brokers.split(",")],
    processing_guarantee="exactly_once",
    # Faust's own server has no login, and its command turns it on whatever `web_enabled` says.
    web_bind="127.0.0.1",
)
topics = public_topics(app, kafka.prefix)


def action_for(alert: MatchMessage) -> str | None:
    """An alert may come twice after a crash, so make each action safe to repeat."""
    pair = f"{alert.left.source}:{alert.left.id} and {alert.right.source}:{alert.right.id}"
    if alert.retracted:
        return None if alert.reason == "still_together" else f"Close the case of {pair}"
    if alert.cause in ("new_record", "update"):
        agreeing = ", ".join(alert.agreeing_fields or ["nothing exactly"])
        return f"Open a case for {pair}, in {alert.entity_id}: they agree on {agreeing}"
    return None  # old records, which a new model or a reviewer has put together


@app.agent(topics.matches)
async def act(alerts: faust.StreamT[MatchMessage]) -> None:
    async for alert in alerts:
        if action := action_for(alert):
            print(action, flush=True)


if __name__ == "__main__":
    app.main()
