"""Writing the forecast's table, on a real PostgreSQL."""

import datetime as dt

import pytest

from cabcast.core.errors import CabcastError, OutageError

pytestmark = pytest.mark.airflow

ISSUED = dt.datetime(2024, 3, 1, 5, tzinfo=dt.UTC)
ROW = {"service": "owls", "date": dt.date(2024, 3, 1), "zone": "1", "name": "One", "forecast": 5}
ROW |= {"lo80": 3, "hi80": 7, "lo95": 2, "hi95": 9, "mean": 5.125, "model": 1, "issued_at": ISSUED}
TABLE = 'public.the "next" week; --'
QUOTED = '"the ""next"" week; --"'


@pytest.fixture
def engine(database):
    import sqlalchemy as sql

    engine = sql.create_engine(database)
    yield engine
    execute(engine, f"drop table if exists {QUOTED}")


def execute(engine, statement):
    with engine.begin() as connection:
        result = connection.exec_driver_sql(statement)
        return result.returns_rows and set(map(tuple, result))


def write(engine, rows):
    from cabcast.operations.airflow.database import replace_forecasts

    replace_forecasts(engine, TABLE, rows)


def test_a_service_replaces_only_its_own_rows_and_text_stays_text(engine):
    texts = ("007", "'; delete from x; --", "%(zone)s :zone $1", "=1+1", "\\N", "Açores 🚕")
    larks = [dict(ROW, service="larks' --", zone=text, name=text, mean=None) for text in texts]
    write(engine, [ROW, *larks])
    write(engine, [newer := dict(ROW, zone="2", model=2)])
    assert execute(engine, f"select * from {QUOTED}") == {
        tuple(r.values()) for r in [newer, *larks]
    }


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("raise 'No room'", CabcastError),
        ("perform pg_terminate_backend(pg_backend_pid())", OutageError),
    ],
)
def test_a_failure_half_way_leaves_the_old_rows(engine, fault, kind):
    write(engine, [ROW])
    execute(
        engine,
        f"""create or replace function fail() returns trigger language plpgsql
            as $$ begin {fault}; return new; end $$;
        create trigger fail before insert on {QUOTED}
            for each row when (new.zone = '1500') execute function fail()""",
    )
    with pytest.raises(CabcastError, match="keeps its earlier forecast") as raised:
        write(engine, [dict(ROW, zone=str(zone), model=2) for zone in range(2000)])
    assert raised.type is kind
    assert execute(engine, f"select * from {QUOTED}") == {tuple(ROW.values())}
