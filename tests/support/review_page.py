"""The review page as a user works it. Its clock and its server can be held, so no test rests on the machine's speed."""

import contextlib
import re

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


class ReviewPage:
    def __init__(self, page, address):
        self.page, self.keyboard = page, page.keyboard
        self.message, self.task = page.locator("#message"), page.locator("#task")
        self.cards = page.locator("[data-view]:not([hidden]) .card")
        page.clock.install()
        with page.expect_response("**/suggestions"):
            page.goto(address)

    def card(self, title):
        return self.cards.filter(has=self.page.locator("h2 bdi", has_text=re.compile(f"^{re.escape(title)}$")))

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=isinstance(name, str))

    def view(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(self.page.locator(f"[data-view={name.lower()}]")).to_be_visible()

    def shows(self, *titles):
        expect(self.cards.locator("h2 bdi")).to_have_text(list(titles))

    def look(self):
        """The user takes a moment to look."""
        self.page.wait_for_function("() => [...document.querySelectorAll('.card img')].every((each) => each.complete)")
        self.page.evaluate("new Promise((done) => setTimeout(done, 600))")

    def press(self, *keys):
        """Each with a look before it, and a pause after it."""
        for key in keys:
            self.look()
            self.keyboard.press(key)
            self.page.clock.run_for(2000)

    @contextlib.contextmanager
    def in_no_time(self):
        """All that is done within it is done at one instant, unless the page's clock is run on."""
        self.page.clock.pause_at((self.page.evaluate("Date.now()") + 30_000) / 1000)
        yield self.page.clock
        self.page.clock.resume()

    @contextlib.contextmanager
    def slow_server(self, pattern="**/assign"):
        """Holds these requests until the end. Yields a function that lets those that are waiting through."""
        held, is_slow = [], True

        def release():
            while held:
                held.pop(0).continue_()

        self.page.route(pattern, lambda route: held.append(route) if is_slow else route.continue_())
        yield release
        is_slow = False
        release()
