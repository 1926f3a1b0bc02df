const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((total, value) => total + value, 0);

const DIVERGING = ["#1f5fbf", "#76a5de", "#d3e3f6", "#eeede9", "#fbdfb4", "#f0ab4f", "#c9700a"];
const DARK = new Set([...RAMP.slice(-3), DIVERGING[0], DIVERGING.at(-1)]);
const LONGEST_RANKING = 300;
const totals = ZONES.forecast.map(sum);
// Below a pickup a day, a percentage is noise.
const changes = totals.map((total, zone) => compareWithUsual(total / 7, sum(ZONES.usual[zone]) / 7));

function compareWithUsual(forecast, usual) {
  return usual >= 1 ? (100 * (forecast - usual)) / usual : null;
}

function sayChange(percent) {
  if (percent === null) return "";
  const whole = Math.round(percent);
  return `${whole > 0 ? "+" : whole < 0 ? "−" : ""}${Math.abs(whole)}%`;
}

function summariseZone(zone) {
  const against = changes[zone] === null ? "" : `, ${sayChange(changes[zone])} against usual`;
  return `${sayNumber(totals[zone])} pickups this week${against}`;
}

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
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
    const value = values[outline.dataset.zone] ?? 0;
    const colour = colours[bounds.filter((bound) => value >= bound).length];
    outline.setAttribute("fill", colour);
    outline.classList.toggle("dark", DARK.has(colour));
  }
  byId("legend").replaceChildren(...[...bounds, null].map((bound, n) => {
    const step = make("span", "", make("span", "", bound === null ? "" : say(bound)));
    step.style.background = colours[n];
    return step;
  }));
}

function rankZones(isChange) {
  const values = isChange ? changes : totals;
  const size = (zone) => Math.abs(values[zone] ?? 0);
  const order = [...ZONES.busiestFirst].sort((a, b) => size(b) - size(a)).slice(0, LONGEST_RANKING);
  byId("ranking").replaceChildren(...order.map((zone) => {
    const bar = make("i", isChange && values[zone] > 0 ? "up" : "");
    bar.style.width = `${(100 * size(zone)) / (size(order[0]) || 1)}%`;
    const figure = (isChange ? sayChange : sayNumber)(values[zone]);
    const row = make("button", "", make("span", "", ZONES.names[zone]), make("span", "", bar), make("b", "", figure));
    row.dataset.zone = zone;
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
