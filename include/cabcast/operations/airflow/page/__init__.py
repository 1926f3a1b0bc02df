"""The Forecast page in Airflow's navigation. Only `routes` and `runs` import Airflow."""
