"""Chromium, and what the tests of the page ask of it."""

import re
from contextlib import contextmanager, suppress

from playwright.sync_api import Error, expect, sync_playwright

from support.needs import program, wait_for

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 700}

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

expect.set_options(timeout=40_000)


@contextmanager
def chromium(*flags):
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*_QUIET, *flags])


@contextmanager
def watched_page(browser):
    """It fails on a script's error, on a breach of the policy, and on a request to elsewhere."""
    faults, ours = [], re.compile(r"http://([^/]*@)?127\.|data:|blob:")
    with browser.new_context(viewport={"width": 1400, "height": 900}, locale="en-GB") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: ours.match(r.url) or faults.append(r.url))
        yield page
    assert not faults


@contextmanager
def network(page, address, fault, method=None):
    """Within it, the requests whose address matches the expression meet a fault.

    "cut": they never arrive. "lost": they are carried out, and the answer is lost. "hung": they
    arrive only at the end. "slow": they are carried out, and the answer comes at the end. A number:
    a proxy answers with that status. It gives the list of those that have met it: see `met`.
    """
    pattern, requests, held = re.compile(address), [], []

    def meet(route):
        if method not in (None, route.request.method):
            return route.fallback()
        response = route.fetch() if fault in ("lost", "slow") else None
        requests.append(route.request)
        if fault in ("cut", "lost"):
            return route.abort()
        if fault in ("hung", "slow"):
            return held.append((route, response))
        return route.fulfill(status=fault, content_type="text/html", body="<h1>Proxy</h1>")

    page.route(pattern, meet)
    try:
        yield requests
    finally:
        for route, response in held:
            with suppress(Error):  # the page has given up on it
                route.fulfill(response=response) if response else route.continue_()
        page.unroute(pattern, meet)


def met(page, requests, count=1):
    """Wait until so many requests have met the fault of a `network`."""
    wait_for(lambda: page.wait_for_timeout(20) or len(requests) >= count)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def all_move(players):
    """Wait until each has shown more frames. Returns how many players there are."""

    def frames():
        return players.evaluate_all("all => all.map(each => Number(each.dataset.frames ?? 0))")

    first = wait_for(lambda: all(shown := frames()) and shown)
    wait_for(lambda: all(b > a + 1 for a, b in zip(first, frames(), strict=True)))
    return len(first)


def fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size(size)
    return width == PHONE["width"]


def saved(page, name):
    """The file that a button or a link saves."""
    with page.expect_download() as download:
        page.get_by_text(name, exact=True).click()
    return download.value
