"""Opens pages in Chromium and Firefox, and fails on any error in a console or any request."""

import shutil
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlsplit

AXE = Path(sys.prefix) / "axe.min.js"  # `make test-browser` puts it there
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
# Firefox tells of no request that a page's policy blocks, nor of any for a file.
_REPORT_BLOCKED = "addEventListener('securitypolicyviolation', e => console.error(e.blockedURI))"


@dataclass
class Screen:
    """A running browser, as a desktop or a phone, in a light or a dark theme."""

    browser: object
    device: dict
    theme: str

    @contextmanager
    def open(self, path, fragment=""):
        """Gives the Playwright page once its charts are drawn."""
        faults = []
        address = path.resolve().as_uri()
        page = self.browser.new_page(
            offline=True, color_scheme=self.theme, reduced_motion="reduce", **self.device
        )
        page.add_init_script(_REPORT_BLOCKED)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        try:
            page.goto(address + fragment)
            wait_for_charts(page)
            yield page
        finally:
            page.close()
        assert faults == []


def launch(playwright, name, device, theme):
    if name == "chromium":
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        return Screen(browser, device, theme)
    # A stock Firefox is driven over WebDriver BiDi, which cannot emulate these. Preferences can.
    pointer = 1 if device is PHONE else 2 | 4  # coarse, or fine and able to hover
    preferences = {
        "layout.css.prefers-color-scheme.content-override": ["dark", "light"].index(theme),
        "ui.primaryPointerCapabilities": pointer,
        "ui.allPointerCapabilities": pointer,
        "ui.prefersReducedMotion": 1,
    }
    browser = playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=shutil.which("firefox-esr") or shutil.which("firefox"),
        firefox_user_prefs=preferences,
    )
    return Screen(browser, device, theme)


def wait_for_charts(page):
    page.evaluate("chartsDrawn")


def check_page(page):
    """Nothing is wider than the screen, and axe finds no fault against any of its usual rules."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    page.evaluate(AXE.read_text(encoding="utf-8") + ";0")
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then(run => run.violations)")
    assert [(rule["id"], node["html"]) for rule in found for node in rule["nodes"]] == []


def read_table(scope):
    """The text of each cell, row by row."""
    return scope.locator("tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


class Page(HTMLParser):
    """The Forecast page, read without a browser. `problems` is the text of each listed item."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts, self.problems = set(), [], [], []
        self._item = None
        self.feed(html)
        self.text = " ".join("".join(self.texts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [urlsplit(value) for name, value in attrs if name in ("href", "action")]
        if tag == "li":
            self._item = len(self.texts)

    def handle_endtag(self, tag):
        if tag == "li":
            self.problems.append(" ".join("".join(self.texts[self._item :]).split()))

    def handle_data(self, data):
        self.texts.append(data)
