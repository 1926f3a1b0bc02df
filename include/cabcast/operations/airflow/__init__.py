"""What talks to Airflow: the tasks' frame, the schedules, its REST API, and the Forecast page."""
