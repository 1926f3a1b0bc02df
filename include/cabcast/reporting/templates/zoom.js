// Zooms and pans an SVG map, by its buttons, the keys, a drag, or the wheel with Ctrl.
function makeZoomable(map) {
  const STEP = 1.6;
  const CLOSEST = 40; // times the opening view
  const DRAG_PIXELS = 4;
  const LETTER_PIXELS = 11;
  const read = (view) => view.split(" ").map(Number);
  const opening = read(map.getAttribute("viewBox"));
  const whole = map.dataset.whole ? read(map.dataset.whole) : opening;
  const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
  let view = opening;

  function show([x, y, width, height]) {
    view = [
      clamp(x, whole[0] - width / 2, whole[0] + whole[2] - width / 2),
      clamp(y, whole[1] - height / 2, whole[1] + whole[3] - height / 2),
      width, height,
    ];
    map.setAttribute("viewBox", view.join(" "));
    map.classList.toggle("zoomed", width < 0.99 * opening[2]);
    showNames();
  }

  // Letters keep their size on the screen, so more names fit as the zones grow.
  function showNames() {
    const letter = LETTER_PIXELS / map.getScreenCTM()?.a;
    map.style.setProperty("--letter", `${letter}px`);
    for (const name of map.querySelectorAll("[data-room]")) {
      name.setAttribute("display", name.dataset.room >= letter ? "inline" : "none");
    }
  }
  new ResizeObserver(showNames).observe(map);

  function zoom(factor, { x, y } = { x: view[0] + view[2] / 2, y: view[1] + view[3] / 2 }) {
    const widest = Math.max(whole[2] / view[2], whole[3] / view[3]);
    const scale = clamp(1 / factor, opening[2] / CLOSEST / view[2], widest);
    show([x + (view[0] - x) * scale, y + (view[1] - y) * scale, view[2] * scale, view[3] * scale]);
  }

  function pan(right, down) {
    const pixel = 1 / map.getScreenCTM().a;
    show([view[0] + right * pixel, view[1] + down * pixel, view[2], view[3]]);
  }

  const actions = [
    ["+", "Zoom in", () => zoom(STEP)],
    ["−", "Zoom out", () => zoom(1 / STEP)],
    ["Reset", "Reset the view", () => show(opening)],
    ...(String(whole) === String(opening) ? [] : [["All", "All zones", () => show(whole)]]),
  ];
  map.before(make("div", "tabs zoom", ...actions.map(([text, ariaLabel, onclick]) => (
    Object.assign(make("button", "", text), { ariaLabel, onclick })
  ))));

  const keys = {
    "+": () => zoom(STEP), "-": () => zoom(1 / STEP),
    ArrowLeft: () => pan(-60, 0), ArrowRight: () => pan(60, 0), ArrowUp: () => pan(0, -60), ArrowDown: () => pan(0, 60),
  };
  map.tabIndex = 0;
  map.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  map.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return; // A touchpad's pinch sets it too.
    event.preventDefault();
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
    zoom(STEP ** clamp(-event.deltaY / 50, -1, 1), point);
  }, { passive: false });

  let held = null;
  map.addEventListener("pointerdown", (event) => { held = event; });
  map.addEventListener("pointermove", (event) => {
    // Until the map is zoomed in, a finger scrolls the page.
    const mayDrag = event.pointerType === "mouse" || map.classList.contains("zoomed");
    if (!event.buttons || event.pointerId !== held?.pointerId || !mayDrag) return;
    const [right, down] = [held.clientX - event.clientX, held.clientY - event.clientY];
    if (Math.hypot(right, down) < DRAG_PIXELS) return;
    map.setPointerCapture(event.pointerId); // The drag then ends in no click on a zone.
    held = event;
    pan(right, down);
  });
}

document.querySelectorAll("svg.map").forEach(makeZoomable);
