"""Opens a page in Chromium, and fails on any error in its console or any request that it makes."""

import shutil
from contextlib import contextmanager
from html.parser import HTMLParser
from urllib.parse import urlsplit

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


@contextmanager
def open_page(path, device=DESKTOP):
    """Gives the Playwright page once its charts are drawn."""
    from playwright.sync_api import sync_playwright

    faults = []
    address = path.resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(offline=True, **device)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url != address and faults.append(request.url))
        page.goto(address)
        page.evaluate("chartsDrawn")
        yield page
        browser.close()
    assert faults == []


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
