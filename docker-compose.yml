# docker compose up --wait                            the demo, on http://127.0.0.1:8000
# docker compose exec api wordkin key                 the key that requests need
# docker compose up --scale trainer=3                 three jobs at a time
# docker compose --profile gpu up --scale trainer=0   a trainer with a GPU instead, on NVIDIA's driver 580 or newer

x-environment: &environment
  WORDKIN_DATABASE_URL: postgresql://wordkin@postgres/wordkin
  PGPASSWORD: ${POSTGRES_PASSWORD:-wordkin} # not in the address, where some characters would need escaping

x-wordkin: &wordkin
  build:
    context: .
    target: cpu
  init: true
  restart: unless-stopped
  environment: *environment
  volumes:
    - models:/data/models # with the key
    - corpora:/data/corpora
  networks: [default, queue]
  depends_on:
    postgres:
      condition: service_healthy

x-trainer: &trainer
  <<: *wordkin
  command: worker
  # A trainer has no port, and its container ends with it. This asks whether it can reach the store and the queue.
  healthcheck:
    test: test -w /data/models && python -c "import socket; socket.create_connection(('postgres', 5432), 5)"
    interval: 10s
  # Between containers it is this that puts serving first, and not the process's own priority.
  cpu_shares: 16

services:
  api:
    <<: *wordkin
    command: serve --demo --no-trainer
    environment:
      <<: *environment
      WORDKIN_API_KEY: ${WORDKIN_API_KEY:-}
    ports:
      - 127.0.0.1:8000:8000
    stop_grace_period: 30s

  trainer: *trainer

  trainer-gpu:
    <<: *trainer
    profiles: [gpu]
    build:
      context: .
      target: gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: wordkin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-wordkin}
    volumes:
      - queue:/var/lib/postgresql/data
    networks: [queue]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username wordkin
      interval: 2s
      retries: 30

networks:
  queue:
    internal: true

volumes:
  models:
  corpora:
  queue:
