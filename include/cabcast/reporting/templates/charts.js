const AXIS = {
  automargin: true, gridcolor: "#eceff3", linecolor: "#cfd5de", zeroline: false, ticklabelstandoff: 3,
  title: { font: { size: 12 }, standoff: 8 },
};
const THEME = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: COLOURS.muted },
    colorway: PALETTE,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    xaxis: { ...AXIS, showgrid: false, showline: true },
    yaxis: { ...AXIS, separatethousands: true },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: "#fff", bordercolor: "#cfd5de", font: { color: COLOURS.ink }, namelength: -1 },
    // On a touch screen, a drag must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  },
};

// What a card holds of an A4 or Letter page, in pixels.
const PRINT_WIDTH = 660;

// For each chart's element, the function from a width to its figure.
const plots = new Map();
const resizing = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.clientWidth !== target.layout.width) queueDrawing(() => draw(target));
  }
});

function drawChart(element, plot) {
  plots.set(element, plot);
  resizing.observe(element);
  return draw(element);
}

function draw(element, width = element.clientWidth) {
  const { data, layout, config, table } = plots.get(element)(width);
  if (table) offerTable(element, table);
  const height = element.clientHeight;
  const themed = { template: THEME, uirevision: "keeps the reader's zoom", ...layout, width, height };
  const drawn = Plotly.react(element, data, themed, { displayModeBar: false, ...config });
  // With this, a chart shrinks to fit smaller paper.
  for (const layer of element.querySelectorAll(".main-svg")) layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
  return drawn;
}

// The chart's figures for those who cannot hover, under it. They are laid out only when asked for.
function offerTable(element, [headings, ...rows]) {
  if (!element.nextElementSibling?.matches("details")) {
    const region = Object.assign(make("div", "scroll"), { tabIndex: 0, role: "group", ariaLabel: element.ariaLabel });
    element.after(make("details", "figures", make("summary", "", "Show the figures"), region));
  }
  const details = element.nextElementSibling;
  details.ontoggle = () => details.open && details.lastChild.replaceChildren(make(
    "table", "tight", make("thead", "", makeRow(headings, "th")), make("tbody", "", ...rows.map((row) => makeRow(row))),
  ));
  details.ontoggle();
}

// Nothing may be put off until after this event, so the charts do not queue.
addEventListener("beforeprint", () => plots.forEach((_, element) => draw(element, PRINT_WIDTH)));
addEventListener("afterprint", () => plots.forEach((_, element) => queueDrawing(() => draw(element))));

// One drawing at a time, so that the page answers while the lower charts are drawn.
let chartsDrawn = Promise.resolve();
function queueDrawing(draw) {
  chartsDrawn = chartsDrawn.then(() => new Promise((resume) => setTimeout(resume))).then(draw).then(() => {});
}

addEventListener("DOMContentLoaded", () => {
  for (const script of document.querySelectorAll(".chart > script")) {
    // Plotly writes into a figure, so each drawing gets a fresh one.
    queueDrawing(() => drawChart(script.parentElement, () => JSON.parse(script.textContent)));
  }
});
