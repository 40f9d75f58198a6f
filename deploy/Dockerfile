# Build from the repository's root: docker build -f deploy/Dockerfile .

# Faust has no wheel for Linux on Arm, so this stage has a compiler. The image does not.
FROM python:3.11-slim AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY stream_er stream_er
COPY agents agents
RUN python -m venv /opt/stream-er \
    && /opt/stream-er/bin/pip install --no-cache-dir -c constraints.txt ".[avro]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home stream-er \
    && install -d -o stream-er -g stream-er -m 700 /data
COPY --from=build /opt/stream-er /opt/stream-er
# The package's folder is read-only for this user. On the volume, kernels are compiled once.
ENV PATH=/opt/stream-er/bin:$PATH \
    NUMBA_CACHE_DIR=/data/numba
USER 10001
WORKDIR /data
ENTRYPOINT ["stream-er"]
CMD ["worker", "--state", "/data/worker"]
