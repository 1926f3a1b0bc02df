"""What the DAGs do, as plain functions. Nothing here imports Airflow."""
