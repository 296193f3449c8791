# Needs a .env file with REACH_SECRET_KEY, POSTGRES_PASSWORD and REDIS_PASSWORD.
# It also passes on any other setting in that file, such as REACH_PUBLIC_URL or a backend's token.
name: agent-reach

x-gateway: &gateway
  build: .
  env_file: .env
  environment:
    DATABASE_URL: postgres://reach:${POSTGRES_PASSWORD:?set it in .env}@postgres/reach
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis
    REACH_SECRET_KEY: ${REACH_SECRET_KEY:?set it in .env}
    # Emptied, or a tool's *_env could name them.
    POSTGRES_PASSWORD: ""
    REDIS_PASSWORD: ""
  volumes: ["home:/var/lib/agent-reach"]
  depends_on:
    setup: {condition: service_completed_successfully}
  init: true
  restart: unless-stopped
  stop_grace_period: 45s

services:
  setup:
    <<: *gateway
    command: [setup]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  web:
    <<: *gateway
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]
      interval: 10s

  worker:
    <<: *gateway
    command: [worker]

  beat:
    <<: *gateway
    command: [beat]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: reach
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reach]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: valkey/valkey:9
    command: valkey-server --appendonly yes --appendfsync no --maxmemory-policy noeviction --requirepass ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  home:
  postgres:
  redis:
