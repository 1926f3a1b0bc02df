import io
from pathlib import Path

import pandas as pd


def test_cluster_gives_the_rows_back_and_says_what_it_used(cli):
    Path("fares.csv").write_text("cab;fare;tip\n007;1,5;3\n008;1,6;9\n009;40,5;3\n010;1,7;9\n")
    result = cli("cluster", "fares.csv", "--columns", "fare, fare", "--k", 2)
    assert result.stdout.splitlines() == [
        "cab,fare,tip,cluster",
        "007,1.5,3,0",
        "008,1.6,9,0",
        "009,40.5,3,1",
        "010,1.7,9,0",
    ]
    assert "fare /" in result.stderr
    assert "tip" not in result.stderr


def test_cluster_without_a_file_types_the_stores_zones(cli):
    assert "holds no demand" in cli("cluster", fails=True).stderr
    days = pd.date_range("2024-01-01", periods=28)
    busy = {
        "Docks": days.day_of_week < 5,
        "Mill": days.day_of_week < 5,
        "Pier": days.day_of_week >= 5,
    }
    counts = [
        pd.DataFrame({"date": days, "zone": z, "pickups": 90 + 400 * on}) for z, on in busy.items()
    ]
    pd.concat(counts).to_csv("counts.csv", index=False)
    cli("ingest", "counts.csv")
    assert cli("cluster").stdout.splitlines() == [
        "zone,cluster,description,quiet",
        "Docks,0,weekdays,0",
        "Mill,0,weekdays,0",
        "Pier,1,weekends,0",
    ]
    assert "apply to a table" in cli("cluster", "--columns", "a", fails=True).stderr


def test_hotspots_writes_a_table_or_a_map(cli):
    Path("p.csv").write_text("Date/Time,Lat,Lon\n" + "4/13/2014 8:11:00,40.7,-73.9\n" * 3)
    cli("hotspots", "p.csv", "--output", "spots.parquet")
    assert pd.read_parquet("spots.parquet").to_numpy().tolist() == [
        [40.7, -73.9, 3, 0, "08:00-11:00"]
    ]
    assert "40.7,-73.9,3" in cli("hotspots", "p.csv", "--output", "map.html").stdout
    assert "40.70000, -73.90000" in Path("map.html").read_text()


def test_stops_takes_the_names_of_unusual_columns(cli):
    Path("t.csv").write_text(
        "at,linje,buss\n2024-05-01 08:00:00,7,A\n2024-05-01 08:00:09,7,A\n2024-05-01 08:00:09,7,B\n"
    )
    assert "--time" in cli("stops", "t.csv", fails=True).stderr
    result = cli("stops", "t.csv", "--time", "at", "--line", "linje", "--vehicle", "buss")
    assert pd.read_csv(io.StringIO(result.stdout))["stop"].tolist() == [0, 0, 1]
