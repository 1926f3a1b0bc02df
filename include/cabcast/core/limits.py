"""The most that cabcast takes on. Each limit is well above what real files and fleets need."""

MAX_LINE_BYTES = 1 << 20
MAX_COLUMNS = 5_000
MAX_ZONES = 20_000
MAX_ZONE_ID_LENGTH = 200
MAX_COUNT = 100_000_000  # in one row of a count table
MAX_SPAN_YEARS = 50
MAX_FORECAST_DAYS = 1_100
MAX_FORECAST_HOURS = 25_000_000  # zones × hours ahead
MAX_HISTORY_STEPS = 300_000_000  # zones × the hours, or shorter steps, that are read at once
MAX_INTRADAY_STEPS = 300_000  # zones × the steps of a day
MAX_COVARIATES = 100  # in one table

# Trip files pack about 5 to 1. A small file may pack better, so the ratio binds only past a size.
MAX_EXPANSION_RATIO = 200
FREE_EXPANSION_BYTES = 256 << 20
MAX_ZIP_FILES = 50_000

# `ingest` streams trips, at any size. These bind the tables that are held in memory.
MAX_TABLE_ROWS = 30_000_000
MAX_TABLE_BYTES = 768 << 20
MAX_COUNT_ROWS = 10_000_000

MIN_SAMPLE_ROWS = 10  # a pattern in fewer rows may be chance
