"""Where the real data lies. Tests and benchmarks read it in place."""

import os
from pathlib import Path

DATA = Path(os.environ.get("CABCAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
