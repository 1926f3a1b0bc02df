const chosen = { zone: ZONES.busiestFirst[0], horizon: ACCURACY?.fitting, day: 0 };
const zoneChoices = document.querySelectorAll("select");

function showForecast(id, series) {
  return drawChart(byId(id), (width) => plotForecast(series, width));
}

function makeTag([kind, name, pickups]) {
  return make("span", `tag ${kind}`, `${name} `, make("b", "", `${pickups > 0 ? "+" : "−"}${sayNumber(Math.abs(pickups))}`));
}

function showZone() {
  const { zone } = chosen;
  const series = { recent: ZONES.recent[zone] };
  for (const [column, rows] of Object.entries(ZONES.days)) series[column] = rows[zone];
  for (const choice of zoneChoices) choice.value = zone;
  byId("zone-summary").textContent = [ZONES.boroughs[zone], summariseZone(zone)].filter(Boolean).join(" · ");
  byId("zone-days").replaceChildren(...WEEK.days.map((day, n) => makeRow([
    day,
    make("b", "", sayNumber(series.forecast[n])),
    make("div", "ranges", ...sayRanges(series, n).map((range) => make("span", "", range))),
    sayNumber(series.usual[n]),
    make("span", `change ${["down", "", "up"][series.direction[n] + 1]}`, sayChange(series.percent[n])),
  ])));
  byId("zone-reasons").replaceChildren(...ZONES.reasons[zone].flatMap((reasons, n) => (
    reasons.length ? [make("li", "", make("span", "when", WEEK.days[n]), make("span", "tags", ...reasons.map(makeTag)))] : []
  )));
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
  byId("unit").textContent = measure ? "The week against its usual, where that is more than chance" : "Pickups this week";
  if (byId("map")) paintMap(measure ? scaleChanges() : scalePickups());
  else rankZones(measure === 1);
  markZone();
}

function showHours() {
  return HOURS && drawChart(byId("hours-chart"), (width) => plotHours(chosen.day, width));
}

function showZoneTest() {
  if (!ACCURACY) return;
  const [actual, forecast] = [ACCURACY.actual, ACCURACY.forecasts[chosen.horizon]].map(({ zones }) => zones[chosen.zone]);
  return drawChart(byId("zone-test"), (width) => plotTest(actual, forecast, width));
}

function showTest() {
  if (!ACCURACY) return;
  const { horizon } = chosen;
  for (const part of document.querySelectorAll("[data-horizon]")) part.hidden = Number(part.dataset.horizon) !== horizon;
  queueDrawing(() => drawChart(byId("city-test"), (width) => plotTest(ACCURACY.actual.city, ACCURACY.forecasts[horizon].city, width)));
  queueDrawing(showZoneTest);
  for (const element of document.querySelectorAll("[data-by]")) {
    const { by, column, unit } = element.dataset;
    const plot = by === "groups" ? plotGroups : plotRounds;
    queueDrawing(() => drawChart(element, () => plot(ACCURACY[by][horizon], column, unit)));
  }
}

const linkTo = (zone) => `#${new URLSearchParams({ zone: ZONES.ids[zone] })}`;
const readLink = () => new URLSearchParams(location.hash.slice(1)).get("zone");
const findLinkedZone = () => ZONES.ids.indexOf(readLink());

// Each step of the browser's history keeps its zone, even one whose address names a section.
function recallZone() {
  const candidates = [findLinkedZone(), ZONES.ids.indexOf(history.state), chosen.zone];
  chosen.zone = candidates.find((zone) => zone >= 0);
  history.replaceState(ZONES.ids[chosen.zone], "");
  const notice = byId("no-zone");
  notice.hidden = readLink() === null || findLinkedZone() >= 0;
  if (!notice.hidden) {
    notice.textContent = `This report has no zone “${readLink()}”. It shows ${ZONES.names[chosen.zone]} instead.`;
    notice.scrollIntoView({ block: "center" });
  }
  queueDrawing(showZone);
  queueDrawing(showZoneTest);
}

function openZone(zone) {
  if (location.hash !== linkTo(zone)) history.pushState(null, "", linkTo(zone));
  recallZone();
  byId("zone-card").focus({ preventScroll: true });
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
  choice.addEventListener("change", () => {
    history.replaceState(null, "", linkTo(choice.value));
    recallZone();
  });
}
onTab("measure-tabs", showMeasure);
onTab("day-tabs", (day) => { chosen.day = day; showHours(); });
onTab("horizon-tabs", (horizon) => { chosen.horizon = horizon; showTest(); });
addEventListener("popstate", recallZone);
addEventListener("pointermove", followPointer);
addEventListener("click", (event) => {
  const zone = event.target.closest("[data-zone]")?.dataset.zone;
  if (zone === undefined || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  openZone(zone);
});

showMeasure(0);
queueDrawing(() => showForecast("city-chart", WEEK.city));
// A reload or Back finds its own place on the page.
if (history.state === null && findLinkedZone() >= 0) openZone(findLinkedZone());
else recallZone();
queueDrawing(async () => (await showHours())?.on("plotly_click", ({ points }) => {
  // On a touch screen, a tap is the only way to read a cell.
  if (matchMedia("(hover: hover)").matches) openZone(HOURS.places[points[0].y]);
}));
showTest();
