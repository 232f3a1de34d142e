# Two replicas of the reference agent on one PostgreSQL, at localhost:9001 and localhost:9002.
# Either answers for any task. Start it with: POSTGRES_PASSWORD=choose-one docker compose up
x-replica: &replica
  build: .
  environment:
    A2AKIT_STORE: postgres://a2akit@database/a2akit
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  depends_on:
    database:
      condition: service_healthy
  restart: on-failure
  # The drain time, and ten seconds for the last commits and replies.
  stop_grace_period: 30s

services:
  first:
    <<: *replica
    ports: ["127.0.0.1:9001:9000"]
  second:
    <<: *replica
    ports: ["127.0.0.1:9002:9000"]
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: a2akit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["tasks:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U a2akit
      interval: 2s
      retries: 30

volumes:
  tasks:
