FROM python:3.12-slim AS build
ARG EXTRAS=grpc,postgres
WORKDIR /checkout
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN python -m venv /opt/leakline && /opt/leakline/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.12-slim
COPY --from=build /opt/leakline /opt/leakline
RUN useradd --uid 10001 --create-home leakline && install -d -o leakline -m 700 /state
USER 10001
WORKDIR /home/leakline

# A container must listen beyond loopback, so it starts only with LEAKLINE_SERVER_TOKEN.
ENV PATH=/opt/leakline/bin:$PATH \
    LEAKLINE_SERVER_HOST=0.0.0.0 \
    LEAKLINE_STATE_DIR=/state
VOLUME /state
EXPOSE 4318
HEALTHCHECK --start-period=60s \
    CMD ["python", "-m", "leakline.server.healthcheck"]
ENTRYPOINT ["leakline"]
CMD ["serve"]
