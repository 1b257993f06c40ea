"""A tab of headless Chromium that shows the dashboard, and notes all that it should not do."""

import re

from playwright.sync_api import expect

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)

# Chromium logs every refusal and every failed connection, however well the page takes it.
FAILED_REQUEST = re.compile(r"Failed to load resource: (?:.* status of (\d+)|net::ERR_)")


class Tab:
    def __init__(self, browser, url, **options):
        self.url = url
        self.page = browser.new_page(**options)
        self.page.set_default_timeout(PATIENCE_MS)
        self.requests = []
        self._faults = []
        self._failures = set()
        self.page.on("request", lambda request: self.requests.append(request))
        self.page.on("console", self._note_message)
        self.page.on("pageerror", lambda error: self._faults.append(error))
        self.page.on("dialog", lambda dialog: self._faults.append(dialog.message))

    def _note_message(self, message):
        if match := FAILED_REQUEST.match(message.text):
            self._failures.add(int(match[1]) if match[1] else "connection")
        else:
            self._faults.append(message.text)

    def __call__(self, selector):
        return self.page.locator(selector)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def close(self, may_fail_with):
        """No request may have failed but with these statuses, or "connection"."""
        self.page.close()
        assert self._faults == []
        assert self._failures <= set(may_fail_with)
        assert all(request.url.startswith(f"{self.url}/") for request in self.requests)
