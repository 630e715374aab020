# The container, and the Home Assistant app, for amd64 and arm64. docs/container.md describes both.
# LiteRT's wheels need glibc, so this is not one of Home Assistant's Alpine images.
FROM debian:trixie-slim AS base
RUN apt-get update && apt-get install --yes --no-install-recommends python3 ca-certificates passwd \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv
COPY . /source
RUN python3 -m venv /opt/eigendoor && /opt/eigendoor/bin/pip install --no-cache-dir --only-binary :all: /source

FROM base
COPY --from=build /opt/eigendoor /opt/eigendoor
# The usual places lead into the one volume, so no command needs to be told where things are.
RUN useradd --uid 10001 --user-group --groups video --no-create-home --home-dir /data eigendoor \
    && install -d -o eigendoor -g eigendoor -m 700 /data /data/state \
    && ln -s /data /etc/eigendoor && ln -s /data/state /var/lib/eigendoor \
    && ln -s /opt/eigendoor/bin/eigendoord /usr/local/bin/eigendoord
VOLUME /data

# Only Home Assistant's Supervisor gives BUILD_ARCH. It leaves /data and the app's options to root alone, so there the
# start reads them as root, and then becomes the user eigendoor.
ARG BUILD_ARCH
ARG START_AS=${BUILD_ARCH:+0}
USER ${START_AS:-10001}
HEALTHCHECK --interval=60s --timeout=20s --start-period=150s CMD ["eigendoord", "health"]
ENTRYPOINT ["eigendoord"]
CMD ["container"]
