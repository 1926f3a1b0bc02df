"""The newest forecast in a table of the operator's database."""

import logging

import sqlalchemy as sql

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.limits import MAX_ZONE_ID_LENGTH
from cabcast.operations.handover import AMOUNTS, Row

log = logging.getLogger(__name__)


def open_database(connection_id: str) -> sql.Engine:
    from airflow.exceptions import AirflowException
    from airflow.sdk import BaseHook

    try:
        return BaseHook.get_hook(connection_id).get_sqlalchemy_engine()
    except (AirflowException, AttributeError) as error:
        raise CabcastError(
            f"CABCAST_FORECAST_CONNECTION is {connection_id!r}, which is no connection to a SQL "
            f"database ({error}). Add it under Admin, Connections, with its provider installed."
        ) from None


def replace_forecasts(engine: sql.Engine, table_name: str, rows: list[Row] | None) -> None:
    """Replace the rows of these services, in one transaction. The table is made if need be."""
    if not rows:
        return
    table, services = _define_table(table_name), {row["service"] for row in rows}
    try:
        with engine.begin() as transaction:
            table.create(transaction, checkfirst=True)
            transaction.execute(table.delete().where(table.c.service.in_(services)))
            transaction.execute(table.insert(), rows)
    except sql.exc.DBAPIError as error:
        # SQLAlchemy's own text quotes the statement and its rows.
        cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
        kind = OutageError if isinstance(error, sql.exc.OperationalError) else CabcastError
        raise kind(f"The table {table_name} keeps its earlier forecast: {cause}.") from None
    log.info("Wrote %d rows to the table %s", len(rows), table_name)


def _define_table(table_name: str) -> sql.Table:
    schema, _, name = table_name.rpartition(".")
    return sql.Table(
        name,
        sql.MetaData(schema=schema or None),
        sql.Column("service", sql.Unicode(MAX_ZONE_ID_LENGTH), primary_key=True),
        sql.Column("date", sql.Date, primary_key=True),
        sql.Column("zone", sql.Unicode(MAX_ZONE_ID_LENGTH), primary_key=True),
        sql.Column("name", sql.UnicodeText),
        *(sql.Column(amount, sql.Double) for amount in AMOUNTS),
        sql.Column("model", sql.Integer),
        sql.Column("issued_at", sql.DateTime(timezone=True)),
    )
