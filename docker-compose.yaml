# Airflow on Postgres, and a Hadoop cluster under Kerberos. docs/hadoop.md says how to start it.
name: cabcast

x-cluster: &cluster
  CABCAST_HADOOP_MASTER: master
  CABCAST_HADOOP_WORKERS: ${WORKERS:-1}
  CABCAST_HADOOP_MEMORY_MB: ${WORKER_MEMORY_MB:-5120}

x-node: &node
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment: *cluster

services:
  master:
    <<: *node
    hostname: master
    command: hadoop/cluster run kdc namenode resourcemanager
    volumes:
      - &realm realm:/opt/cabcast/.services/hadoop/realm
      - namenode:/opt/cabcast/.services/hadoop/data
    healthcheck:
      test: hadoop/cluster check
      interval: 5s
      start_period: 3m

  worker:
    <<: *node
    command: hadoop/cluster run datanode nodemanager
    deploy:
      replicas: ${WORKERS:-1}
    depends_on:
      - master
    volumes:
      - *realm
      - datanodes:/opt/cabcast/.services/hadoop/data

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: &database-password ${POSTGRES_PASSWORD:?choose one and put it in .env}
    # Hadoop runs any code that it is given, so it has no route to the database.
    networks:
      - database
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host localhost --username airflow
      interval: 5s
      start_period: 1m

  airflow:
    <<: *node
    command: bash -c "hadoop/cluster configure && exec python make/airflow_services.py serve"
    environment:
      <<: *cluster
      AIRFLOW__API__HOST: 0.0.0.0
      AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow@postgres/airflow
      PGPASSWORD: *database-password
      CABCAST_STORE: webhdfs://master:9870/cabcast
      CABCAST_ENGINE: hadoop
      CABCAST_INBOX: /inbox
      # These are passed on if they are set.
      AIRFLOW__API__BASE_URL:
      CABCAST_AIRFLOW_PASSWORD:
      CABCAST_FORECAST_CONNECTION:
      CABCAST_FORECAST_DAYS:
      CABCAST_FORECAST_SCHEDULE:
      CABCAST_FORECAST_TABLE:
      CABCAST_HADOOP_SETTINGS:
      CABCAST_NOAA_URL:
      CABCAST_NOTIFY_URL:
      CABCAST_NOWCAST_SCHEDULE:
      CABCAST_OPEN_METEO_ARCHIVE_URL:
      CABCAST_OPEN_METEO_KEY:
      CABCAST_OPEN_METEO_URL:
      CABCAST_POLL_SECONDS:
      CABCAST_START:
      CABCAST_TLC_CSV_URL:
      CABCAST_TLC_URL:
      CABCAST_TRAINING:
    depends_on:
      master:
        condition: service_healthy
      postgres:
        condition: service_healthy
      worker:
        condition: service_started
    networks:
      - default
      - database
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - *realm
      - airflow:/opt/cabcast/.services/airflow
      - ./cabcast-inbox:/inbox
    healthcheck:
      # The API server answers 200 whatever the state of the scheduler.
      test: >-
        curl --fail --silent http://localhost:8080/api/v2/monitor/health |
        python -c "import json, sys; sys.exit(json.load(sys.stdin)['scheduler']['status'] != 'healthy')"
      start_period: 5m

networks:
  database:
    internal: true

volumes:
  airflow:
  datanodes:
  namenode:
  postgres:
  realm:
