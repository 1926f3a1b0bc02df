# Airflow on Postgres, and a Hadoop cluster. docs/hadoop.md says how to start it.
name: cabcast

x-cluster: &cluster
  CABCAST_HADOOP_MASTER: master
  CABCAST_HADOOP_WORKERS: ${WORKERS:-1}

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
    command: hadoop/cluster run namenode resourcemanager
    ports:
      - 127.0.0.1:8088:8088
    volumes:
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
      CABCAST_AIRFLOW_PASSWORD:
      CABCAST_FORECAST_DAYS:
      CABCAST_FORECAST_SCHEDULE:
      CABCAST_NOTIFY_URL:
      CABCAST_OPEN_METEO_KEY:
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
      - airflow:/opt/cabcast/.services/airflow
      - ./cabcast-inbox:/inbox
    healthcheck:
      test: curl --fail --silent http://localhost:8080/api/v2/monitor/health
      start_period: 5m

networks:
  database:
    internal: true

volumes:
  airflow:
  datanodes:
  namenode:
  postgres:
