FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked && cp target/release/fitd /fitd

FROM debian:bookworm-slim
# The certificates are for importing by URL, and for PostgreSQL and S3 over TLS.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home fitd \
    && install --directory --owner fitd --group fitd --mode 700 /data
COPY --from=build /fitd /usr/local/bin/fitd

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV FITD_LISTEN=0.0.0.0:8420 FITD_DATA_DIR=/data
VOLUME /data
EXPOSE 8420
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["fitd", "health"]
ENTRYPOINT ["fitd"]
CMD ["serve"]
