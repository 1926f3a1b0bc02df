"""`cabcast demo` and `run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import cabcast
from cabcast.cli import options
from cabcast.cli.output import lay_out_scores

if TYPE_CHECKING:
    from cabcast.api.pipeline import RunResult

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option(
    "--folder",
    type=_FOLDER,
    default="cabcast-demo",
    help="Gets the simulated files, a store of their own, the forecast, the report and the plans.",
)
def demo(folder: Path) -> None:
    """Run the whole pipeline offline, on simulated trips."""
    from cabcast.api.pipeline import DEMO_MOVES

    _show(cabcast.demo(folder))
    click.echo(f"Open the moves, as arrows on the map: {folder / DEMO_MOVES}")
    click.echo(f"All of this is simulated. Explore it: cabcast --store {folder / 'store'} status")


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option("--folder", type=_FOLDER, default=".", help="Gets forecast.csv and report.html.")
@options.overlap
@options.reading()
@options.store_and_service
@options.engine
def run(paths: tuple[str, ...], store: str | None, **given: Any) -> None:
    """Ingest, validate, train, forecast and report in one go."""
    for outcome in cabcast.run(store, *paths, **given):
        _show(outcome)


def _show(outcome: "RunResult") -> None:
    if outcome.validation:
        click.echo(f"\nScores of {outcome.service} on days that its model had not seen")
        click.echo(lay_out_scores(outcome.validation.scores))
    click.echo(f"\nForecast pickups of {outcome.service}, all zones together")
    for day, pickups in outcome.citywide.set_index("date")["forecast"].items():
        click.echo(f"{day:%a %Y-%m-%d} {pickups:>10,.0f}")
    if outcome.roster is not None:
        click.echo("\nCabs needed on each shift")
        cabs = outcome.roster.pivot(index="date", columns="shift", values="cabs")
        click.echo(cabs.rename(index="{:%a %Y-%m-%d}".format).to_string(index_names=False))
    if outcome.moves is not None:
        click.echo("\nThe largest moves of idle cabs")
        for move in outcome.moves.nlargest(5, "cabs").itertuples():
            click.echo(f"{move.cabs:>3} from {move.from_name} to {move.to_name}")
    click.echo(f"\nOpen the report: {outcome.report}")
