# docs/deployment.md has the three commands that start this.
name: anchorline

x-anchorline: &anchorline
  pull_policy: build
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  stop_grace_period: 15s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *anchorline
    image: anchorline
    command: [serve, --host, 0.0.0.0, --port, "7777"]
    environment:
      ANCHORLINE_REDIS_URL: redis://redis:6379/0
      ANCHORLINE_PUBLIC_URL: ${ANCHORLINE_PUBLIC_URL:-}
      ANCHORLINE_PROXIES: ${ANCHORLINE_PROXIES:-}
    ports:
      - ${ANCHORLINE_LISTEN:-127.0.0.1:7777}:7777
    volumes:
      - data:/data
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:7777/readyz')
      interval: 10s
      timeout: 10s
      start_period: 30s
    depends_on:
      redis:
        condition: service_healthy

  worker:
    <<: *anchorline
    # Two builds of one tag would race. The images share their layers.
    image: anchorline-worker
    command: [worker]
    environment:
      ANCHORLINE_REDIS_URL: redis://redis:6379/0
      ANCHORLINE_URL: http://server:7777
      ANCHORLINE_TOKEN: ${ANCHORLINE_WORKER_TOKEN:-}
    volumes:
      # Only a cache. Each worker takes a folder of its own in it.
      - worker-cache:/data
    healthcheck:
      test: [CMD-SHELL, 'find "$$ANCHORLINE_HOME/derived/workers/alive-$$(uname -n)" -mmin -1 | grep -q .']
      interval: 30s
      start_period: 30s
    deploy:
      replicas: ${ANCHORLINE_WORKERS:-2}
    depends_on:
      server:
        condition: service_healthy

  redis:
    image: redis:7-alpine
    # It holds only tickets, which the server issues again, so it saves nothing.
    command: [redis-server, --save, "", --appendonly, "no"]
    user: redis
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  worker-cache:
