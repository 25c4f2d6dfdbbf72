# A server with its store in PostgreSQL. docs/deploying.md has the steps for the first start.
name: seqmark

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: seqmark
      POSTGRES_DB: ids
      POSTGRES_PASSWORD_FILE: /run/secrets/database-password
    secrets: [database-password]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=seqmark, --dbname=ids]
      interval: 5s

  seqmark:
    image: seqmark
    build: { context: ../.., dockerfile: host/deploy/Dockerfile }
    restart: unless-stopped
    depends_on:
      database: { condition: service_healthy }
    environment:
      SEQMARK_STORE_FILE: /run/secrets/store
      SEQMARK_ADMIN_TOKEN_FILE: /run/secrets/admin-token
      # The port is open only to this machine. For any other, give it a certificate instead.
      SEQMARK_NO_TLS: "true"
    ports: ["127.0.0.1:8282:8282"]
    secrets: [store, admin-token]
    volumes: ["witness:/var/lib/seqmark-witness"]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 15s

secrets:
  database-password: { file: secrets/database-password }
  store: { file: secrets/store }
  admin-token: { file: secrets/admin-token }

volumes:
  database:
  witness:
