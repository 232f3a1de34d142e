# Build from the repository's root:
#   docker buildx build --platform linux/arm64 -f examples/calculator/Dockerfile -t calculator .
FROM --platform=linux/arm64 public.ecr.aws/docker/library/rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p a2akit-examples --bin calculator

FROM --platform=linux/arm64 gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/calculator /calculator
# Makes the server listen on every interface.
ENV DOCKER_CONTAINER=1
EXPOSE 9000
ENTRYPOINT ["/calculator"]
