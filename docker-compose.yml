# POSTGRES_PASSWORD=… MEANMAP_ADMIN_KEYS=… docker compose up --build --scale worker=2
# For a Dask cluster, also MEANMAP_DASK_SCHEDULER=tcp://dask-scheduler:8786 and `--profile cluster`.
name: meanmap

x-meanmap: &meanmap
  build:
    context: .
    args:
      EMBEDDINGS: ${EMBEDDINGS:-false}
  # Pretrained models are downloaded here once, for the API and every worker.
  volumes:
    - models:/data
  init: true
  stop_grace_period: 20s
  environment: &database
    MEANMAP_DATABASE_URL: postgresql://meanmap@postgres/meanmap
    # Apart from the URL, so that the password needs no escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
    MEANMAP_EMBEDDINGS: ${MEANMAP_EMBEDDINGS:-}

x-after-migration: &after-migration
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: meanmap
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that only initialises the volume listens on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=meanmap]
      interval: 2s
      retries: 30

  migrate:
    <<: *meanmap
    command: [migrate]
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: [*meanmap, *after-migration]
    command: [serve, --host, 0.0.0.0, --no-worker]
    environment:
      <<: *database
      MEANMAP_ADMIN_KEYS: ${MEANMAP_ADMIN_KEYS:?choose a key for the API}
      MEANMAP_PREDICT_KEYS: ${MEANMAP_PREDICT_KEYS:-}
      MEANMAP_ROOT_PATH: ${MEANMAP_ROOT_PATH:-}
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: [*meanmap, *after-migration]
    command: [worker]
    environment:
      <<: *database
      MEANMAP_DASK_SCHEDULER: ${MEANMAP_DASK_SCHEDULER:-}
    healthcheck:
      disable: true

  # Dask runs whatever it is sent, so it publishes no port.
  dask-scheduler: &dask
    <<: [*meanmap, *after-migration]
    profiles: [cluster]
    entrypoint: [dask]
    command: [scheduler, --no-dashboard]
    healthcheck:
      disable: true

  dask-worker:
    <<: *dask
    command: [worker, "tcp://dask-scheduler:8786", --nworkers=auto, --nthreads=1, --no-dashboard]

volumes:
  database:
  models:
