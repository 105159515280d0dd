# From the repository's root: docker build --file deploy/Dockerfile --tag prequent .
# To add a plugin, start FROM this image, pip install it as root, and end with USER 10001:10001.

FROM python:3.11-slim-bookworm AS debian-python

# numba uses a cached kernel only on the processor that it was compiled for, so name a common one.
# To use all of a newer processor, install without the image.
FROM debian-python AS for-amd64
ENV NUMBA_CPU_NAME=x86-64-v3
FROM debian-python AS for-arm64
ENV NUMBA_CPU_NAME=generic

FROM for-${TARGETARCH} AS base
ENV NUMBA_CPU_FEATURES="" PATH=/opt/prequent/bin:$PATH

FROM base AS build
ARG EXTRAS=postgres,kafka,nats
WORKDIR /source
COPY . .
RUN python -m venv /opt/prequent \
    && pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"
RUN NUMBA_CACHE_DIR=/opt/prequent/kernels prequent compile

FROM base
RUN groupadd --gid 10001 prequent \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /tmp prequent \
    && install --directory --owner prequent --group prequent /data
# The cache is keyed by numba's version and the sources' paths, which therefore stay as they were.
COPY --from=build /opt/prequent /opt/prequent
COPY --chmod=755 deploy/entrypoint.sh /opt/prequent/entrypoint.sh
# The server refuses these addresses until it has a token and TLS.
ENV PREQUENT_LISTEN=0.0.0.0:50051 \
    PREQUENT_HTTP=0.0.0.0:8051 \
    PREQUENT_DB=/data/prequent.db \
    PREQUENT_LOG_FORMAT=json \
    NUMBA_CACHE_DIR=/tmp/kernels
USER 10001:10001
WORKDIR /data
EXPOSE 50051 8051
ENTRYPOINT ["/opt/prequent/entrypoint.sh"]
CMD ["serve"]
