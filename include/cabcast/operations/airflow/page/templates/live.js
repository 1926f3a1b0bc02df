const REFRESH_SECONDS = 60;

// Airflow's theme is a class on its root, which not every browser passes on to a frame.
function followAirflowTheme() {
  const airflow = window.parent.document.documentElement;
  const darkRules = [...document.styleSheets[0].cssRules].filter(
    rule => rule.media?.mediaText.includes("prefers-color-scheme: dark"));
  const apply = () => {
    const isDark = airflow.classList.contains("dark");
    for (const rule of darkRules) rule.media.mediaText = isDark ? "screen" : "not all";
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  };
  apply();
  new MutationObserver(apply).observe(airflow, { attributeFilter: ["class"] });
}

// Replaces the content only if it has changed, and keeps the reader's place on the page.
async function refresh() {
  if (document.hidden) return;
  const shown = document.querySelector("main");
  try {
    const response = await fetch(location.href, { headers: { Accept: "text/html" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fetched = page.querySelector("main");
    if (fetched.innerHTML !== shown.innerHTML) shown.replaceWith(fetched);
  } catch {
    shown.querySelector("#offline")?.removeAttribute("hidden");
  }
}

if (window.frameElement) followAirflowTheme();
if (document.querySelector("#offline")) {
  setInterval(refresh, 1000 * REFRESH_SECONDS);
  document.addEventListener("visibilitychange", refresh);
}
