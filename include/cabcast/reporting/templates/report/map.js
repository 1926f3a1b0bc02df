const DIVERGING = ["#1f5fbf", "#76a5de", "#d3e3f6", "#eeede9", "#fbdfb4", "#f0ab4f", "#c9700a"];
const DARK = new Set([...RAMP.slice(-3), DIVERGING[0], DIVERGING.at(-1)]);
const LONGEST_RANKING = 300;
const totals = ZONES.week.forecast;
// In percent: none within chance, and a doubling where the usual is too small to give a share.
const changes = ZONES.week.direction.map((direction, zone) => direction && (ZONES.week.percent[zone] ?? 100 * direction));

function summariseZone(zone) {
  const percent = ZONES.week.percent[zone];
  const against = `against a usual ${sayNumber(ZONES.week.usual[zone])}${percent === null ? "" : ` (${sayChange(percent)})`}`;
  return `${sayNumber(totals[zone])} pickups this week, ${against}`;
}

// Round bounds between the colours, closer together where most zones are: at the quiet end.
function scalePickups() {
  const most = totals.reduce((a, b) => Math.max(a, b), 7);
  const least = totals.reduce((a, b) => Math.min(a, b));
  const skew = 2.4 - 1.4 * Math.sqrt(least / most);
  const steps = RAMP.slice(1).map((_, n) => least + (most - least) * ((n + 1) / RAMP.length) ** skew);
  const bounds = [...new Set(steps.map((step) => Number(Math.ceil(step).toPrecision(step < 100 && least < 10 ? 1 : 2))))];
  const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
  return { values: totals, bounds, colours: RAMP, say: (bound) => compact.format(bound) };
}

function scaleChanges() {
  const bounds = [-20, -10, -NOTABLE_PCT, NOTABLE_PCT, 10, 20];
  return { values: changes, bounds, colours: DIVERGING, say: sayChange };
}

function paintMap({ values, bounds, colours, say }) {
  for (const outline of byId("map").querySelectorAll("[data-zone]")) {
    const value = values[outline.dataset.zone];
    const colour = colours[bounds.filter((bound) => value >= bound).length];
    outline.setAttribute("fill", colour);
    outline.classList.toggle("dark", DARK.has(colour));
  }
  byId("legend").replaceChildren(...[...bounds, null].map((bound, n) => {
    const key = make("i", "key");
    key.style.background = colours[n];
    return make("span", "", key, make("span", "", bound === null ? "" : say(bound)));
  }));
}

function rankZones(isChange) {
  const values = isChange ? changes : totals;
  const size = (zone) => Math.abs(values[zone]);
  const order = [...ZONES.busiestFirst].sort((a, b) => size(b) - size(a)).slice(0, LONGEST_RANKING);
  byId("ranking").replaceChildren(...order.map((zone) => {
    const bar = make("i", isChange && values[zone] > 0 ? "up" : "");
    bar.style.width = `${(100 * size(zone)) / (size(order[0]) || 1)}%`;
    const figure = isChange ? sayChange(ZONES.week.percent[zone]) : sayNumber(totals[zone]);
    const row = make("button", "", make("span", "", ZONES.names[zone]), make("span", "", bar), make("b", "", figure));
    row.dataset.zone = zone;
    row.tabIndex = -1; // The menu is the keyboard's way, with one stop for all zones.
    return row;
  }));
}

function followPointer(event) {
  const zone = event.pointerType === "mouse" ? event.target.closest(".map [data-zone]")?.dataset.zone : undefined;
  const tooltip = byId("tooltip");
  tooltip.hidden = zone === undefined;
  if (tooltip.hidden) return;
  tooltip.replaceChildren(make("b", "", ZONES.names[zone]), summariseZone(zone));
  tooltip.style.translate = `${event.clientX + 14}px ${event.clientY + 14}px`;
}
