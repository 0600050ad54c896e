"""A person at the labelling page, in headless Chromium."""

import shutil

import pytest

from served import until

_FLAGS = [
    *("headless=new", "no-sandbox", "disable-dev-shm-usage", "window-size=900,700"),
    # The tests need none of these, and each takes processor time.
    *("disable-gpu", "disable-extensions", "disable-component-update", "disable-smooth-scrolling"),
    *("disable-site-isolation-trials", "renderer-process-limit=1", "disable-back-forward-cache"),
    "disable-features=OptimizationHints,SpareRendererForSitePerProcess,RenderDocument,"
    "ProactivelySwapBrowsingInstance,OptimizationGuideOnDeviceModel,InitialWebUI",
]


class Tab:
    def __init__(self):
        webdriver = pytest.importorskip("selenium.webdriver")
        programs = shutil.which("chromium"), shutil.which("chromedriver")
        if not all(programs):
            pytest.skip("needs a browser: apt-get install chromium chromium-driver")
        options = webdriver.ChromeOptions()
        options.binary_location = programs[0]
        for flag in _FLAGS:
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(programs[1]))
        self.keys, self._actions = webdriver.Keys, lambda: webdriver.ActionChains(self.driver)

    def open(self, link, name="ann"):
        """Go to the page, give the name if it asks for one, and wait for the first row."""
        self.driver.get(link)
        until(lambda: self.run("return location.href") == link)
        if until(self.state) == "asking-name":
            self.type(name, self.keys.ENTER)
            until(lambda: self.state() == "open")
        until(lambda: self.mode() not in (None, "waiting"))

    def close(self):
        """Leave the page, and forget the name and whatever else it stored."""
        self.run("try { localStorage.clear() } catch {}")
        self.driver.get("about:blank")

    def run(self, script, *values):
        return self.driver.execute_script(script, *values)

    def each(self, selector, expression):
        """The value of a JavaScript expression about `node`, for each element that matches."""
        script = f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})"
        return self.run(script, selector)

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def text(self, selector):
        return "".join(self.texts(selector))

    def shows(self, selector, words):
        """Wait until an element that is on screen holds these words."""
        visible = "node.checkVisibility() ? node.textContent : ''"
        until(lambda: words in "".join(self.each(selector, visible)))

    def click(self, selector):
        self.run("document.querySelector(arguments[0]).click()", selector)

    def choose(self, selector, value):
        """Choose a line of a drop-down list, once the list has it."""
        until(lambda: value in self.each(f"{selector} option", "node.value"))
        script = "node.value = arguments[1], node.dispatchEvent(new Event('change'))"
        self.run(f"const node = document.querySelector(arguments[0]); {script}", selector, value)

    def type(self, *keys, holding=None):
        actions = self._actions()
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding)
        else:
            actions.send_keys(*keys)
        actions.perform()

    def state(self):
        """What the page says that it is doing. It says nothing until its script has run."""
        return self.run("return document.body?.dataset.state")

    def mode(self):
        """What the view of one row shows: "new", "past", "opened", "waiting" or a last screen."""
        return self.run("return document.querySelector('#desk').dataset.mode")

    def row(self):
        """The row on screen, once there is one."""
        return int(until(lambda: self.run("return document.querySelector('#item').dataset.row")))

    def answer(self, *keys):
        """Press these keys once a row is on screen, and return that row."""
        row = self.row()
        self.type(*keys)
        return row

    def listed(self, section="#labels"):
        """The rows of a list, once it has loaded."""
        until(lambda: self.each(f"{section} .rows", "node.ariaBusy") == ["false"])
        return self.each(f"{section} .rows button", "Number(node.dataset.row)")

    def answer_in_list(self, *keys):
        """Open the list's row that has the focus, press these keys, and return that row."""
        until(lambda: self.each(".rows[aria-busy=false] button:focus", "true"))
        self.type(self.keys.ENTER)
        return self.answer(*keys)

    def saved(self):
        until(lambda: self.text("#saving") == "Saved")

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]
