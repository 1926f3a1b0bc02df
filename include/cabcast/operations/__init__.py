"""What the DAGs do, as plain functions. Only `airflow/` imports Airflow."""
