import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVR

import cabcast
from cabcast import CabcastError, Nowcaster, Watcher
from cabcast.analytics.series.series import Series
from cabcast.analytics.svr.grey import fit_grey, forecast_grey
from cabcast.analytics.svr.regression import (
    SvrParameters,
    fit_profile,
    fit_regressions,
    split_rows,
)
from tests.support.series import simulate_counts

SEVEN = np.array([11, 10, 11, 13, 15, 16, 16])


@pytest.fixture(scope="module")
def split():
    """Six days to learn from, and two to test on, with a gap and a blank. Departures linger."""
    series = simulate_counts(days=8)
    noise = pd.Series(np.random.default_rng(1).normal(0, 200, len(series))).ewm(alpha=0.1).mean()
    series["value"] += 200 + noise
    series.loc[350, "value"] = np.nan
    return series[:288], series[288:].drop(320)


@pytest.fixture(scope="module")
def tested(split):
    return cabcast.nowcast(split[0], test=split[1])


def as_series(frame):
    return Series("simulated", "", frame["time"].to_numpy(), frame["value"].to_numpy(float))


def test_the_grey_model_gives_the_published_values():
    assert np.concatenate(fit_grey(SEVEN[None])) == pytest.approx([-0.096379, 8.913988], abs=1e-6)
    assert forecast_grey(SEVEN[None]) == pytest.approx(18.6686, abs=1e-4)
    assert forecast_grey(np.array([[0.0] * 5, [3.0] * 5])).tolist() == [0, 3]


def test_a_mistyped_year_is_not_where_the_nowcast_goes_on_from():
    clean = simulate_counts(days=1)[:10]
    stray = pd.DataFrame({"time": np.array(["3019-01-01"], "M8[s]"), "value": 5})
    table = cabcast.nowcast(pd.concat([stray, clean])).table
    pd.testing.assert_frame_equal(table, cabcast.nowcast(clean).table)


def test_lags_never_cross_a_break(split, tested):
    rows = [*range(300, 320), *range(333, 350), *range(363, 384)]
    assert tested.table["time"].tolist() == split[1].loc[rows, "time"].tolist()


def test_scores_agree_with_the_table(split, tested):
    table, scores = tested.table, tested.scores.set_index("method")
    error = table["forecast"] - table["actual"]
    expected = [error.abs().mean(), error.pow(2).mean(), table["forecast"].corr(table["actual"])]
    assert scores.loc["SVR"].tolist() == pytest.approx(expected)
    changes = split[1].set_index("time")["value"].diff()[table["time"]]
    assert scores.loc["persistence", "mae"] == pytest.approx(changes.abs().mean())
    assert scores.loc["SVR", "mae"] < scores.loc["GM(1,1)", "mae"]


def test_later_rows_do_not_change_a_forecast(split, tested):
    altered = split[1].copy()
    altered.loc[310:, "value"] *= 5
    table = cabcast.nowcast(split[0], test=altered).table
    assert table["forecast"][:11].equals(tested.table["forecast"][:11])
    assert table["forecast"][11] != tested.table["forecast"][11]


def test_one_at_a_time_with_restarts_equals_the_whole_file(split, tested, tmp_path):
    nowcaster, outcomes = Nowcaster(tested.nowcaster.regression), []
    for number, row in enumerate(split[1].itertuples(index=False)):
        if number % 20 == 0:
            nowcaster.save(tmp_path / "state")
            nowcaster = Nowcaster.load(tmp_path / "state")
        outcomes.append(nowcaster.observe(*row))
    pd.testing.assert_frame_equal(pd.DataFrame(outcomes).dropna(ignore_index=True), tested.table)

    ahead = nowcaster.forecast(3)
    replayed = [nowcaster.observe(row.time, row.forecast).forecast for row in ahead.itertuples()]
    assert replayed == pytest.approx(ahead["forecast"].tolist())
    with pytest.raises(CabcastError, match="not the state of a Watcher"):
        Watcher.load(tmp_path / "state")


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_the_saved_arrays_predict_as_scikit_learn_does(split, kernel, monkeypatch):
    fitted, fit = [], SVR.fit
    monkeypatch.setattr(SVR, "fit", lambda *arguments: fitted.append(fit(*arguments)))
    setting = SvrParameters(kernel, 0.5, 0.01)
    [regression] = fit_regressions(as_series(split[0]), 1800, [setting], 1000)
    inputs = np.random.default_rng(0).normal(size=(1500, 15))
    assert regression.regress(inputs) == pytest.approx(fitted[0].predict(inputs))


def test_folds_are_the_latest_rows_in_order():
    assert np.concatenate(split_rows(np.arange(60))).tolist() == list(range(30, 60))


def test_the_profile_finds_a_weekly_pattern_and_ignores_noise():
    series = simulate_counts(days=28, every="1h")
    saturday = series["time"].dt.day_of_week == 5
    profile, _ = fit_profile(as_series(series.assign(value=series["value"] + 500 * saturday)), 3600)
    assert profile.mean(axis=1) == pytest.approx([200] * 5 + [700, 200], abs=10)
    noise = series.assign(value=np.random.default_rng(0).normal(size=len(series)))
    assert fit_profile(as_series(noise), 3600)[0].std() < 0.1


def test_a_wild_value_does_not_spoil_the_next_half_hour():
    series = simulate_counts(days=3, every="10min").astype({"value": float})
    series.loc[145, "value"] = 1e9
    table = cabcast.nowcast(series).table
    assert table["time"].tolist() == list(pd.date_range("2024-01-11", periods=3, freq="10min"))
    assert table["forecast"].between(50, 200).all()


@pytest.mark.parametrize("constant", [0, 7.3])
def test_a_constant_goes_on(constant):
    table = cabcast.nowcast(simulate_counts(days=1).assign(value=constant), steps=2).table
    assert table["forecast"].tolist() == [constant] * 2


def test_a_series_too_short_for_lags_is_extended_by_its_index():
    series = simulate_counts()[:7].assign(value=SEVEN)
    assert cabcast.nowcast(series).scores["next"].tolist() == pytest.approx(
        [15.49, 18.67, 16], 1e-3
    )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (3, {}, "needs its last 4 in a row"),
        (30, {"test": simulate_counts()}, "needs 36 in a row"),
        (99, {"test": simulate_counts()[:12]}, "needs 13 in a row"),
        (99, {"test": simulate_counts(every="1h")}, "same steps"),
        (99, {"steps": 0}, "`steps` must be"),
        (99, {"steps": 2, "test": simulate_counts()}, "Leave out `steps`"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(CabcastError, match=message):
        cabcast.nowcast(simulate_counts()[:rows], **options)


@pytest.mark.slow
def test_pems(data):
    result = cabcast.nowcast(data / "series/pems_train.csv", test=data / "series/pems_test.csv")
    assert len(result.table) == 4248
    assert result.scores["mae"][0] <= 6.6
