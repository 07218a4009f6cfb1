# Payhook in live mode on one host. docs/operating.md has the instructions.
name: payhook

x-password: &password ${POSTGRES_PASSWORD:?generate one with openssl rand -hex 32}

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-temporal-tool: &temporal-tool
  image: temporalio/admin-tools:1.31.2
  restart: on-failure:5
  volumes:
    - ./deploy/temporal:/deploy:ro

services:
  payhook:
    <<: *service
    build: .
    # Other settings go in .env. The variables below override it.
    env_file:
      - path: .env
        required: false
    environment:
      PAYHOOK_OPERATOR_KEY: ${PAYHOOK_OPERATOR_KEY:?generate one with openssl rand -hex 32}
      PAYHOOK_ENCRYPTION_KEY: ${PAYHOOK_ENCRYPTION_KEY:?generate one with openssl rand -base64 32}
      PAYHOOK_HOST: 0.0.0.0
      PAYHOOK_PORT: 8080
      PAYHOOK_DATABASE_URL: postgres://payhook@postgres/payhook
      PGPASSWORD: *password
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
      PAYHOOK_TEMPORAL_UI_URL: ${PAYHOOK_TEMPORAL_UI_URL:-http://127.0.0.1:${PAYHOOK_TEMPORAL_UI_PORT:-8233}}
    ports:
      - ${PAYHOOK_HOST:-127.0.0.1}:${PAYHOOK_PORT:-8080}:8080
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Lets in-flight attempts finish at the maximum PAYHOOK_TIMEOUT.
    stop_grace_period: 75s
    depends_on:
      postgres:
        condition: service_healthy
      temporal-namespace:
        condition: service_completed_successfully

  postgres:
    <<: *service
    image: postgres:17
    # Each of Temporal's four services has its own connection pools.
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: payhook
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the temporary server that initializes a new volume listens on the Unix socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, payhook]
      interval: 5s
      start_period: 60s

  temporal-schema:
    <<: *temporal-tool
    command: [sh, /deploy/schema.sh]
    environment:
      SQL_PASSWORD: *password
    depends_on:
      postgres:
        condition: service_healthy

  temporal:
    <<: *service
    image: temporalio/server:1.31.2
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: payhook
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      # This cannot be changed after the first start.
      NUM_HISTORY_SHARDS: 64
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yml
      LOG_LEVEL: warn
    volumes:
      - ./deploy/temporal:/deploy:ro
    # Neither Temporal nor its Web UI has authentication, so both are published on loopback only.
    ports:
      - 127.0.0.1:${PAYHOOK_TEMPORAL_PORT:-7233}:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      start_period: 60s
    depends_on:
      temporal-schema:
        condition: service_completed_successfully

  temporal-namespace:
    <<: *temporal-tool
    command: [sh, /deploy/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
    depends_on:
      temporal:
        condition: service_healthy

  temporal-ui:
    <<: *service
    image: temporalio/ui:2.52.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # Safari drops a Secure cookie on plain HTTP, even on loopback, so signals and cancellations would fail.
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports:
      - 127.0.0.1:${PAYHOOK_TEMPORAL_UI_PORT:-8233}:8080
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 5s
      start_period: 30s
    depends_on:
      temporal:
        condition: service_healthy

volumes:
  postgres:
