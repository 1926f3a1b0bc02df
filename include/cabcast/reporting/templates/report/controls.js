const chosen = { zone: ZONES.busiestFirst[0], horizon: ACCURACY?.fitting, day: 0 };
const zoneChoices = document.querySelectorAll("select");

function showForecast(id, series) {
  return drawChart(byId(id), plotForecast(series, byId(id).clientWidth));
}

function showZone() {
  const { zone } = chosen;
  const columns = ["recent", "usual", "forecast", "lo80", "hi80", "lo95", "hi95"];
  const series = Object.fromEntries(columns.map((column) => [column, ZONES[column][zone]]));
  for (const choice of zoneChoices) choice.value = zone;
  byId("zone-summary").textContent = [ZONES.boroughs[zone], summariseZone(zone)].filter(Boolean).join(" · ");
  byId("zone-days").replaceChildren(...WEEK.days.map((day, n) => {
    const change = compareWithUsual(series.forecast[n], series.usual[n]);
    const direction = change >= NOTABLE_PCT ? "up" : change <= -NOTABLE_PCT ? "down" : "";
    const cells = [
      make("b", "", sayNumber(series.forecast[n])),
      `${sayNumber(series.lo80[n])} – ${sayNumber(series.hi80[n])}`,
      sayNumber(series.usual[n]),
      make("span", `change ${direction}`, sayChange(change)),
    ];
    return make("tr", "", make("td", "", day), ...cells.map((cell) => make("td", "number", cell)));
  }));
  markZone();
  return showForecast("zone-chart", series);
}

function markZone() {
  byId("chosen-outline")?.setAttribute("d", byId(`outline-${chosen.zone}`)?.getAttribute("d") ?? "");
  for (const row of byId("ranking")?.children ?? []) {
    row.setAttribute("aria-pressed", Number(row.dataset.zone) === chosen.zone);
  }
}

function showMeasure(measure) {
  if (byId("map")) paintMap(measure ? scaleChanges() : scalePickups());
  else rankZones(measure === 1);
  markZone();
}

function showHours() {
  return HOURS && drawChart(byId("hours-chart"), plotHours(chosen.day));
}

function showZoneTest() {
  if (!ACCURACY) return;
  const { days, actual, forecast } = ACCURACY.horizons[chosen.horizon];
  return drawChart(byId("zone-test"), plotTest(days, actual.zones[chosen.zone], forecast.zones[chosen.zone]));
}

function showTest() {
  if (!ACCURACY) return;
  const { days, actual, forecast, groups } = ACCURACY.horizons[chosen.horizon];
  for (const label of document.querySelectorAll(".reach")) {
    label.textContent = byId("horizon-tabs").children[chosen.horizon].textContent;
  }
  return Promise.all([
    drawChart(byId("city-test"), plotTest(days, actual.city, forecast.city)),
    drawChart(byId("group-mae"), plotGroups(groups, "mae", "")),
    drawChart(byId("group-mape"), plotGroups(groups, "mape_pct", "%")),
    showZoneTest(),
  ]);
}

function chooseZone(zone) {
  chosen.zone = Number(zone);
  showZone();
  showZoneTest();
}

function openZone(zone) {
  chooseZone(zone);
  byId("zone-card").scrollIntoView({ block: "nearest" });
}

function onTab(id, choose) {
  const tabs = [...(byId(id)?.children ?? [])];
  for (const tab of tabs) {
    tab.addEventListener("click", () => {
      for (const other of tabs) other.setAttribute("aria-pressed", other === tab);
      choose(Number(tab.value));
    });
  }
}

const collator = new Intl.Collator("en", { numeric: true });
const byName = [...ZONES.names.keys()].sort((a, b) => collator.compare(ZONES.names[a], ZONES.names[b]));
for (const choice of zoneChoices) {
  choice.append(...byName.map((zone) => new Option(ZONES.names[zone], zone)));
  choice.addEventListener("change", () => chooseZone(choice.value));
}
onTab("measure-tabs", showMeasure);
onTab("view-tabs", (view) => byId("map").setAttribute("viewBox", byId("map").dataset.views.split(",")[view]));
onTab("day-tabs", (day) => { chosen.day = day; showHours(); });
onTab("horizon-tabs", (horizon) => { chosen.horizon = horizon; showTest(); });
addEventListener("pointermove", followPointer);
addEventListener("click", (event) => {
  const zone = event.target.closest("[data-zone]")?.dataset.zone;
  if (zone === undefined) return;
  event.preventDefault();
  openZone(zone);
});

showMeasure(0);
queueDrawing(() => showForecast("city-chart", WEEK.city));
queueDrawing(showZone);
queueDrawing(async () => (await showHours())?.on("plotly_click", ({ points }) => {
  // On a touch screen, a tap is the only way to read a cell.
  if (matchMedia("(hover: hover)").matches) openZone(HOURS.places[points[0].y]);
}));
queueDrawing(showTest);
