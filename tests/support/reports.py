"""Stores to report on, and a report read without a browser."""

import html
import json
import re

import pandas as pd

import cabcast

QUICK = {"workers": 1, "rounds": 1}
SERVICE = "<i>fleet</i> & 'co'"
NAMES = ["</script><b>Docks", "%{z} <a href='x'>y</a>", 'Old "town" &amp;']
EVENT = "<img src=x onerror=alert(1)>"


def tabulate(history):
    hourly = history.hourly is not None
    counts = history.hourly.reshape(-1, len(history.zones)) if hourly else history.daily
    times = pd.date_range(history.days[0], periods=len(counts), freq="h" if hourly else "D")
    table = pd.DataFrame(counts.astype(int), times.rename("time"), history.zones)
    return table.melt(var_name="zone", value_name="pickups", ignore_index=False).reset_index()


def write_report(store, folder):
    return cabcast.report(store, output=folder / "report.html")


def read_constant(path, name):
    page = path.read_text(encoding="utf-8")
    return json.loads(re.search(rf"^const {name} = (.*);$", page, re.MULTILINE)[1])


def read_prose(path, start="<body"):
    """The words from the tag that holds `start` on, without scripts and tags."""
    body = path.read_text(encoding="utf-8").partition("</footer>")[0]
    body = body.partition(start)[2].partition(">")[2]
    return html.unescape(" ".join(re.sub(r"<script.*?</script>|<[^>]+>", " ", body).split()))
