# Put POSTGRES_PASSWORD and SECRET_KEY, each long and random, in .env. See docs/deploying.md.

x-app: &app
  build: .
  image: automations
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgresql://automations@postgres:5432/automations
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    REDIS_URL: redis://redis:6379/0
    SECRET_KEY: ${SECRET_KEY:?Set it in .env}
    AUTOMATIONS_BASE_URL: ${AUTOMATIONS_BASE_URL:-http://127.0.0.1:9321}
    LOG_FORMAT: ${LOG_FORMAT:-json}
  volumes: [data:/data]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-often: &often {interval: 5s, timeout: 5s, retries: 12}
x-seldom: &seldom {interval: 60s, timeout: 30s, retries: 3}

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=200]
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: automations
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host, postgres, --port, "5432"]

  # It saves nothing, as the database is the queue.
  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, -h, redis, -p, "6379", ping]

  migrate:
    <<: *app
    command: [automations, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *app
    command: [automations, web, --host, 0.0.0.0, --port, "9321"]
    # For your TLS proxy to reach, and nobody else.
    ports: ["127.0.0.1:9321:9321"]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9321/healthz')"]

  # docker compose up --detach --scale worker=4
  worker:
    <<: *app
    command: [automations, worker, --processes, "1"]
    stop_grace_period: 2m
    healthcheck:
      <<: *seldom
      test: [CMD, automations, doctor, --only, workers]

  beat:
    <<: *app
    command: [automations, beat]
    healthcheck:
      <<: *seldom
      test: [CMD, automations, doctor, --only, beat]

volumes:
  data:
  postgres:
