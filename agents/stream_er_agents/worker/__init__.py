"""The worker: inputs, then intake, the log, the resolver and the outputs."""

from stream_er_agents.worker.running import run_worker

__all__ = ["run_worker"]
