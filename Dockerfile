# The `a2akit` command. The default command serves the reference agent.
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --profile dist --locked

# Not distroless: `serve --exec` needs a shell.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home a2akit
COPY --from=build /source/target/dist/a2akit /usr/local/bin/a2akit
USER a2akit
WORKDIR /home/a2akit
EXPOSE 9000
# As process 1, tini reaps what served programs leave behind, and passes signals on.
ENTRYPOINT ["tini", "--", "a2akit"]
CMD ["demo-server", "--listen", "0.0.0.0:9000"]
