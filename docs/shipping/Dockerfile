# docker build --build-arg CUDALINK_GIT=URL --build-arg FEATURES=cuda --tag app .
# docker save --output app.tar app && cargo cudalink audit app.tar
ARG BUILDER=rust:1-bookworm
ARG RUNTIME=debian:bookworm-slim

FROM ${RUNTIME} AS base

FROM ${BUILDER} AS build
ARG CUDALINK_GIT
ARG FEATURES=""
# A build without CUDA fails, because it would be the wrong release.
ENV CUDALINK_REQUIRE=1
RUN apt-get update && apt-get install --yes --no-install-recommends patchelf python3-pip
RUN cargo install --locked --git "$CUDALINK_GIT" cargo-cudalink
WORKDIR /src
COPY . .
RUN cargo cudalink install --locked --features "$FEATURES"
# With the base image as its sysroot, the bundle also gets the system libraries that it lacks.
RUN --mount=type=bind,from=base,target=/base \
    cargo cudalink bundle --release --features "$FEATURES" --sysroot /base --out /dist

FROM base
COPY --from=build /dist /opt/app
# These tell NVIDIA's container runtime to inject the driver.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the driver here, and does not tell the loader.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 65532
ENTRYPOINT ["/opt/app/bin/app"]
