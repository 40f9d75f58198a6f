"""The Kafka service: Faust agents around the engine. Imports point down this list.

worker, retrainer   the two processes
web                 the console and the HTTP API, in a worker
agents              the Faust agents and timers
kafka               clients, the consumer group, and each topic's reader
sources             input messages as log entries: JSON, Avro and Debezium
messages            the formats of the service's own topics
"""
