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

function drawChart(element, { data, layout, config }) {
  return Plotly.react(element, data, { template: THEME, ...layout }, {
    displayModeBar: false, responsive: true, ...config,
  });
}

// One drawing at a time, so that the page answers while the lower charts are drawn.
let chartsDrawn = Promise.resolve();
function queueDrawing(draw) {
  chartsDrawn = chartsDrawn.then(() => new Promise((resume) => setTimeout(resume))).then(draw).then(() => {});
}

addEventListener("DOMContentLoaded", () => {
  for (const figure of document.querySelectorAll(".chart > script")) {
    queueDrawing(() => drawChart(figure.parentElement, JSON.parse(figure.textContent)));
  }
});
