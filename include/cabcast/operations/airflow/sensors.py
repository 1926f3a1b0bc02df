"""The HDFS provider's sensor, on an inbox that is a folder on HDFS."""

import time
from typing import Any

from airflow.providers.apache.hdfs.sensors.web_hdfs import WebHdfsSensor

from cabcast.operations.airflow.connection import open_inbox
from cabcast.operations.airflow.sharing import mark
from cabcast.operations.inbox.drops import is_being_copied_to

PATIENCE_SECONDS = 300


class InboxSensor(WebHdfsSensor):
    """Waits for uploads that are under way, and never for a file that nobody is sending."""

    def __init__(self, **options: Any) -> None:
        super().__init__(filepath="", poke_interval=10, **options)

    def execute(self, context: Any) -> Any:
        self._inbox, self._deadline = open_inbox(), time.monotonic() + PATIENCE_SECONDS
        self.filepath = str(self._inbox.path)
        return super().execute(context)

    def poke(self, context: Any) -> bool:
        if not super().poke(context):
            mark(self._inbox)  # The first run makes the folder.
        # A killed upload leaves its partial file behind, so the wait has a deadline.
        return not is_being_copied_to(self._inbox) or time.monotonic() > self._deadline
