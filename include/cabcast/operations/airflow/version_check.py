"""Imported first by the DAGs and the plugin. An older Airflow would give an obscure ImportError."""

import airflow

from cabcast.core.errors import CabcastError

if tuple(map(int, airflow.__version__.split(".")[:2])) < (3, 3):
    raise CabcastError(
        f"cabcast's DAGs and plugin need Airflow 3.3 or later, and this is {airflow.__version__}. "
        "Upgrade Airflow, or start a separate one with `make up`."
    )
