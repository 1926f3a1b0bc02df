const GREY = "#aab2bf";
const RAMP = ["#f1f6fc", "#d3e3f6", "#a9c8ec", "#76a5de", "#4480cc", "#1f5fbf", "#123c7c"];
const NARROW = 600;

function sayNumber(value) {
  return value?.toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) < 10 ? 1 : 0 }) ?? "–";
}

function sayChange(percent) {
  return percent === null ? "" : `${percent > 0 ? "+" : percent < 0 ? "−" : ""}${sayNumber(Math.abs(percent))}%`;
}

function sayRanges(series, day) {
  return [80, 95].map((share) => `${sayNumber(series[`lo${share}`][day])} – ${sayNumber(series[`hi${share}`][day])}`);
}

// The recent days, a short break in place of any days without data, then the forecast.
function plotForecast(series, width) {
  const { recentDays, days, gap } = WEEK;
  const shown = width < 420 ? 14 : width < 800 ? 21 : recentDays.length;
  const past = recentDays.slice(-shown);
  const pause = gap > 0 ? [" "] : [];
  const range = (name, lo, hi, opacity) => [
    { x: days, y: lo, mode: "lines", line: { width: 0 }, showlegend: false, hoverinfo: "skip", legendgroup: name },
    {
      name, x: days, y: hi, mode: "lines", line: { width: 0 }, legendgroup: name, legendrank: 2000 - opacity,
      fill: "tonexty", fillcolor: `rgba(31, 95, 191, ${opacity})`,
      customdata: lo, hovertemplate: "%{customdata:,} – %{y:,}",
    },
  ];
  const line = (name, x, y, style, mode = "lines+markers") => ({
    name, x, y, mode, line: style, marker: { size: 5 }, hovertemplate: "%{y:,}",
  });
  const start = past.length - 0.5 + pause.length;
  return {
    data: [
      ...range("95%", series.lo95, series.hi95, 0.1),
      ...range("80%", series.lo80, series.hi80, 0.2),
      line("Actual", past, series.recent.slice(-shown), { color: COLOURS.ink, width: 1.5 }),
      line("Usual", days, series.usual, { color: COLOURS.muted, width: 1.2, dash: "dot" }, "lines"),
      line("Forecast", days, series.forecast, { color: COLOURS.blue, width: 2.5 }),
    ],
    layout: {
      hovermode: "x unified",
      legend: { itemwidth: 30, font: { size: width < 420 ? 10 : 12 } },
      xaxis: {
        type: "category", categoryarray: [...past, ...pause, ...days], fixedrange: true, tickangle: 0,
        range: [-0.5, start + days.length], ticks: "outside", tickcolor: GREY,
        tickvals: [...past.filter((_, n) => (past.length - n) % 7 === 0), days[0]],
      },
      yaxis: { rangemode: "tozero", fixedrange: true },
      shapes: pause.map(() => ({
        type: "rect", x0: start - 1, x1: start, yref: "paper", y0: 0, y1: 1,
        fillcolor: "#eef0f4", line: { width: 0 },
        label: { text: `${gap} unknown day${gap > 1 ? "s" : ""}`, textangle: -90, font: { size: 10 } },
      })),
    },
    table: [
      ["Day", "Pickups", "80% range", "95% range", "Usual"],
      ...days.map((day, n) => [day, sayNumber(series.forecast[n]), ...sayRanges(series, n), sayNumber(series.usual[n])]),
      ...recentDays.map((day, n) => [day, sayNumber(series.recent[n]), "actual", "", ""]).reverse(),
    ],
  };
}

function plotHours(day, width) {
  const isNarrow = width < NARROW;
  const labels = isNarrow ? HOURS.shortLabels : HOURS.labels;
  const most = Math.max(1, ...HOURS.pickups.flat(2));
  const hasRoom = width > 930 && most < 10000;
  return {
    data: [{
      type: "heatmap", z: HOURS.pickups[day], xgap: 1, ygap: 1, hoverongaps: false,
      zmin: 0, zmax: most,
      // The steps crowd towards zero, so that quiet zones show their shape too.
      colorscale: RAMP.map((colour, n) => [(n / (RAMP.length - 1)) ** 2, colour]),
      // Where there is room, each cell shows its number and needs no key.
      texttemplate: hasRoom ? `%{z:.${most < 10 ? 1 : 0}f}` : "", textfont: { size: 11 }, showscale: !hasRoom,
      colorbar: { thickness: 10, outlinewidth: 0, orientation: "h", y: 0, yanchor: "top", title: { text: "Pickups an hour", side: "bottom" } },
      customdata: HOURS.labels.map((label) => Array(24).fill(label)),
      hovertemplate: `%{customdata}<br>${WEEK.days[day]}, %{x}: <b>%{z:,.1f}</b><extra></extra>`,
    }],
    layout: {
      xaxis: {
        side: "top", ticks: "", showline: false, fixedrange: true, tick0: 0, dtick: isNarrow ? 6 : width > 930 ? 2 : 3,
        tickformat: "02d", ticksuffix: ":00", showticksuffix: "all", tickangle: 0,
      },
      yaxis: {
        autorange: "reversed", ticks: "", showgrid: false, fixedrange: true, tickvals: [...labels.keys()], ticktext: labels,
        tickfont: { color: COLOURS.ink, size: isNarrow ? 11 : 12 }, ticklabelstandoff: 6,
      },
    },
    table: [
      [WEEK.days[day], ...Array.from({ length: 24 }, (_, hour) => `${String(hour).padStart(2, "0")}:00`)],
      ...HOURS.places.map((zone, n) => [ZONES.names[zone], ...HOURS.pickups[day][n].map(sayNumber)]),
    ],
  };
}

function plotTest(actual, forecast, width) {
  const x = ACCURACY.days.slice(-actual.length);
  const line = (name, y, color) => ({
    name, x, y, mode: x.length > 31 ? "lines" : "lines+markers",
    line: { color, width: width < 3 * x.length ? 0.8 : 1.4 }, hovertemplate: "%{y:,}",
  });
  return {
    data: [line("Actual", actual, "#8e98a8"), line("Forecast", forecast, COLOURS.blue)],
    layout: {
      hovermode: "x unified",
      xaxis: { hoverformat: "%a %-d %b %Y", tickangle: 0, nticks: Math.floor(width / 85) },
      yaxis: { rangemode: "tozero", fixedrange: true },
    },
    table: [["Day", "Actual", "Forecast"], ...x.map((day, n) => [day, sayNumber(actual[n]), sayNumber(forecast[n])])],
  };
}

function plotRounds(rounds, column, unit) {
  return {
    data: [{
      x: rounds.map((row) => row.round), y: rounds.map((row) => row[column]),
      mode: "lines+markers", hovertemplate: "Round %{x}: %{y:.2f}<extra></extra>",
    }],
    layout: {
      xaxis: { title: { text: "Round" }, dtick: Math.ceil(rounds.length / 12), fixedrange: true },
      yaxis: { ticksuffix: unit, fixedrange: true },
    },
  };
}

function plotGroups(groups, column, unit) {
  const bars = (name, key, color) => ({
    type: "bar", name, x: groups.map((row) => row.group), y: groups.map((row) => row[key]),
    marker: { color }, yhoverformat: ".2f",
  });
  return {
    data: [bars("cabcast", column, COLOURS.blue), bars("Seasonal naive", `naive_${column}`, GREY)],
    layout: {
      hovermode: "x unified", bargap: 0.3,
      xaxis: { type: "category", fixedrange: true },
      yaxis: { ticksuffix: unit, fixedrange: true },
    },
  };
}
