# From the repository's root: docker build -f docker/Dockerfile -t anchorline .
FROM python:3.12-slim-bookworm AS build
COPY . /src
RUN python -m venv /opt/anchorline \
    && /opt/anchorline/bin/pip install --no-cache-dir --constraint /src/requirements.lock "/src[pyrefly]"

FROM python:3.12-slim-bookworm
# The headers are for the precise pass over C and C++. tini reaps the processes that git leaves behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git libstdc++-12-dev openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home anchorline \
    && install -d -o anchorline -g anchorline -m 0700 /data
COPY --from=build /opt/anchorline /opt/anchorline
ENV PATH=/opt/anchorline/bin:$PATH \
    ANCHORLINE_HOME=/data \
    ANCHORLINE_LOG_FORMAT=json \
    HF_HOME=/data/derived/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 7777
ENTRYPOINT ["tini", "--", "anchorline"]
CMD ["serve", "--host", "0.0.0.0", "--port", "7777"]
