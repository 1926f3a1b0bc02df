# One image for Airflow and for every Hadoop node, so tasks find the driver's Python at its path.
FROM python:3.11-slim-bookworm

WORKDIR /opt/cabcast
COPY . .
# Starting a cluster once checks the installation and builds its class archive.
# Its keys must not stay in the image.
RUN make/install-packages make \
    && make hadoop-up hadoop-down .venv/.extra-airflow .venv/.group-postgres \
    && rm -rf .services/hadoop/data .services/hadoop/logs .services/hadoop/realm \
        /root/.cache /root/.m2 \
    && useradd --create-home --uid 1000 cabcast \
    && mkdir -p .services/airflow .services/hadoop/data .services/hadoop/realm \
    && chown -R cabcast .services

USER cabcast
ENV PATH=/opt/cabcast/.venv/bin:$PATH
