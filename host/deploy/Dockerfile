# From the repository's root: docker build -f host/deploy/Dockerfile -t seqmark .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p seqmark

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/seqmark seqmark \
    && install -d -o seqmark -g seqmark -m 700 /var/lib/seqmark /var/lib/seqmark-witness
COPY --from=build /source/target/release/seqmark /usr/local/bin/seqmark
USER 10001:10001
ENV SEQMARK_HOME=/var/lib/seqmark SEQMARK_WITNESS=/var/lib/seqmark-witness SEQMARK_LISTEN=0.0.0.0:8282
# Two volumes, since the witness is of use only if it does not go back with the store.
VOLUME /var/lib/seqmark /var/lib/seqmark-witness
EXPOSE 8282
# A certificate does not name that address, and the request carries no secret.
HEALTHCHECK --interval=10s --timeout=5s CMD curl -fs "http://$SEQMARK_LISTEN/healthz" || curl -fsk "https://$SEQMARK_LISTEN/healthz"
ENTRYPOINT ["seqmark"]
CMD ["serve"]
