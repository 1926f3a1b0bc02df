"""What talks to Airflow: its REST API, and the Forecast page."""
