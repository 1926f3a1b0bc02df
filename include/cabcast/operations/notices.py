"""Tells the operator what needs a person."""

import html
import logging
import os
import subprocess

import requests

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30


def notify(text: str) -> None:
    """Send to each notifier that is configured. One that fails is logged, and stops nothing."""
    text = text.replace("`", "")
    log.warning("%s", text)
    text = f"cabcast: {text}"
    if url := os.environ.get("CABCAST_NOTIFY_URL"):
        try:
            # Chat services read <...> as a link or a mention, and users choose the files' names.
            message = {"text": html.escape(text, quote=False)}
            requests.post(url, json=message, timeout=TIMEOUT_SECONDS).raise_for_status()
        except requests.RequestException as error:
            # The error's own text has the URL, which is a secret.
            cause = type(error).__name__ if error.response is None else error.response.status_code
            log.error("The notice did not reach CABCAST_NOTIFY_URL: %s", cause)
    if command := os.environ.get("CABCAST_NOTIFY_COMMAND"):
        content = f"{text}\n".encode(errors="replace")
        try:
            subprocess.run(command, shell=True, input=content, timeout=TIMEOUT_SECONDS, check=True)
        except subprocess.SubprocessError as error:
            log.error("CABCAST_NOTIFY_COMMAND failed: %s", type(error).__name__)
