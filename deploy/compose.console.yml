# Publishes the worker's console, API and metrics on this host's loopback. Inside its container the
# worker must listen on every address for that, so it needs a token.
services:
  worker:
    ports: ["127.0.0.1:8765:8765"]
    environment:
      STREAM_ER_WEB__HOST: 0.0.0.0
      STREAM_ER_WEB__TOKEN: ${STREAM_ER_WEB__TOKEN:?set a token of 16 characters or more}
