"""A loopback server that plays TLC, its CSV archive, NOAA and Open-Meteo.

It follows their published contracts, awkward parts included: TLC says 403 for a missing file,
NOAA gives tenths unless asked for metric, and Open-Meteo's days are UTC's unless told otherwise.
"""

import csv
import datetime as dt
import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import pytest
import xxhash

from cabcast.sources.downloads import http

TLC_PATHS = {
    r"/tlc/trip-data/(\w+_tripdata_[\d-]+\.parquet)",
    r"/tlc/misc/(taxi_zone_lookup\.csv|taxi_zones\.zip)",
    r"/archive/(?:yellow|green|fhv|fhvhv)/(\w+_tripdata_[\d-]+\.csv\.gz)",
}
# NOAA's field: its metric value from the US one, and what that is multiplied by with no `units`.
NOAA_FIELDS = {
    "AWND": (lambda mph: mph * 0.44704, 10),
    "PRCP": (lambda inches: inches * 25.4, 10),
    "SNOW": (lambda inches: inches * 25.4, 1),
    "TMAX": (lambda degrees: (degrees - 32) / 1.8, 10),
    "TMIN": (lambda degrees: (degrees - 32) / 1.8, 10),
}
# Open-Meteo's variable: NOAA's field, the factor from its metric value, and the default unit.
OPEN_METEO_FIELDS = {
    "temperature_2m_max": ("TMAX", 1, "°C"),
    "temperature_2m_min": ("TMIN", 1, "°C"),
    "precipitation_sum": ("PRCP", 1, "mm"),
    "snowfall_sum": ("SNOW", 0.1, "cm"),
    "wind_speed_10m_mean": ("AWND", 3.6, "km/h"),
    "precipitation_probability_max": ("PRCP", 0, "%"),
}
STAND_IN_YEAR = 2020  # lends its weather to the forecast's days


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut: bool = False  # announce the whole body, and send half of it
    stall: bool = False  # send nothing until the server closes


class Publishers(ThreadingHTTPServer):
    """`files` maps a file's name to its path or bytes.

    `faults` holds the next replies to a GET of a name, or to ("HEAD", name).
    """

    def __init__(self, data: Path | None = None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.faults = defaultdict(list)
        self.requests = []  # (method, name, query)
        self.notices = []
        self.closing = threading.Event()
        self._weather = {}
        if data:
            self.files = {
                p.name: p for folder in ("green", "zones") for p in (data / folder).iterdir()
            }
            with (data / "weather/central_park.csv").open() as file:
                self._weather = {row["DATE"]: row for row in csv.DictReader(file)}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def settings(self):
        """The environment that keeps cabcast away from the real hosts."""
        return {
            "CABCAST_TLC_URL": f"{self.url}/tlc",
            "CABCAST_TLC_CSV_URL": f"{self.url}/archive",
            "CABCAST_NOAA_URL": f"{self.url}/noaa",
            "CABCAST_OPEN_METEO_URL": f"{self.url}/forecast",
            "CABCAST_OPEN_METEO_ARCHIVE_URL": f"{self.url}/reanalysis",
            "CABCAST_NOTIFY_URL": f"{self.url}/notices",
            "CABCAST_NOTIFY_COMMAND": "",
            "CABCAST_OPEN_METEO_KEY": "",
            "CABCAST_OFFLINE_FOLDER": "",
        }

    def list_queries(self, name, method="GET"):
        return [query for how, what, query in self.requests if (how, what) == (method, name)]

    def answer(self, method, address):
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query))
        name = parts.path.rpartition("/")[2]
        self.requests.append((method, name, query))
        if faults := self.faults[name if method == "GET" else (method, name)]:
            return faults.pop(0)
        if name == "noaa":
            return self._answer_as_noaa(query)
        if name in ("forecast", "reanalysis"):
            return self._answer_as_open_meteo(query)
        if name in self.files and any(re.fullmatch(path, parts.path) for path in TLC_PATHS):
            content = self.files[name]
            body = content if isinstance(content, bytes) else content.read_bytes()
            return Reply(body=body, headers={"ETag": f'"{xxhash.xxh64_hexdigest(body)}"'})
        return Reply(403 if parts.path.startswith("/tlc") else 404, b"<Error>AccessDenied</Error>")

    def _read_metric(self, day, name):
        text = self._weather.get(day, {}).get(name)
        return NOAA_FIELDS[name][0](float(text)) if text else None

    def _answer_as_noaa(self, query):
        names = sorted(query["dataTypes"].split(","))

        def write(day, name):
            value = self._read_metric(day, name)
            if value is None:
                return ""
            if query.get("units") == "standard":
                return self._weather[day][name]
            if query.get("units") == "metric":
                return f"{value:.1f}"
            return f"{value * NOAA_FIELDS[name][1]:5.0f}"

        rows = [["STATION", "DATE", *names]] + [
            [query["stations"], day, *(write(day, name) for name in names)]
            for day in self._weather
            if query["startDate"] <= day <= query["endDate"]
        ]
        lines = (",".join(f'"{cell}"' if cell else "" for cell in row) + "\n" for row in rows)
        return Reply(body="".join(lines).encode())

    def _answer_as_open_meteo(self, query):
        names, today = query["daily"].split(","), dt.date.today()
        if "start_date" in query:
            first, last = (dt.date.fromisoformat(query[end]) for end in ("start_date", "end_date"))
            if not first <= last <= today:
                reason = {"error": True, "reason": "Parameter 'end_date' is out of allowed range"}
                return Reply(400, json.dumps(reason).encode())
        else:
            first = today - dt.timedelta(int(query.get("past_days", 0)))
            last = today + dt.timedelta(int(query.get("forecast_days", 7)) - 1)
        days = [first + dt.timedelta(step) for step in range((last - first).days + 1)]

        def read(day, name):
            noaa_name, factor, _ = OPEN_METEO_FIELDS[name]
            day = day if str(day) in self._weather else day.replace(year=STAND_IN_YEAR)
            value = self._read_metric(str(day), noaa_name)
            return None if value is None else round(value * factor, 2)

        zone = ZoneInfo(query.get("timezone", "GMT").replace("auto", "GMT"))
        answer = {
            "latitude": float(query["latitude"]),
            "longitude": float(query["longitude"]),
            "utc_offset_seconds": int(dt.datetime.now(zone).utcoffset().total_seconds()),
            "timezone": zone.key,
            "daily_units": {"time": "iso8601", **{n: OPEN_METEO_FIELDS[n][2] for n in names}},
            "daily": {
                "time": list(map(str, days)),
                **{name: [read(day, name) for day in days] for name in names},
            },
        }
        if "precipitation" in query.get("hourly", ""):  # Each day's rain falls at noon.
            hours = [(day, hour) for day in days for hour in range(24)]
            answer["hourly_units"] = {"time": "iso8601", "precipitation": "mm"}
            answer["hourly"] = {
                "time": [f"{day}T{hour:02}:00" for day, hour in hours],
                "precipitation": [read(d, "precipitation_sum") if h == 12 else 0 for d, h in hours],
            }
        return Reply(body=json.dumps(answer, ensure_ascii=False).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = self.server.answer(self.command, self.path)
        if reply.stall:
            self.server.closing.wait()
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut else reply.body)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_hook = self.path == "/notices"
        if is_hook:
            self.server.notices.append(notice["text"])
        self.send_response(200 if is_hook else 404)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def publishers(data, monkeypatch):
    """Import this into a conftest.py, and no test below it can reach the real hosts."""
    with Publishers(data) as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(http, "PAUSES_SECONDS", (0, 0, 0))
        monkeypatch.delenv("CABCAST_ENGINE", raising=False)
        yield server
