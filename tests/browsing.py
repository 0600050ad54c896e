"""A person at the labelling page, in headless Chromium."""

import shutil

import pytest

from served import until


class Tab:
    def __init__(self):
        webdriver = pytest.importorskip("selenium.webdriver")
        programs = shutil.which("chromium"), shutil.which("chromedriver")
        if not all(programs):
            pytest.skip("needs a browser: apt-get install chromium chromium-driver")
        options = webdriver.ChromeOptions()
        options.binary_location = programs[0]
        for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,800"):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(programs[1]))
        self.keys, self._actions = webdriver.Keys, lambda: webdriver.ActionChains(self.driver)

    def open(self, link, name="ann"):
        self.driver.get(link)
        until(lambda: self.run("return location.href") == link)
        if until(self.state) == "asking-name":
            self.type(name, self.keys.ENTER)
            until(lambda: self.state() == "open")
        return self.row()

    def state(self):
        """What the page says that it is doing. It says nothing until its script has run."""
        return self.run("return document.body?.dataset.state")

    def run(self, script, *values):
        return self.driver.execute_script(script, *values)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def type(self, *keys, holding=None):
        actions = self._actions().key_down(holding) if holding else self._actions()
        actions.send_keys(*keys)
        (actions.key_up(holding) if holding else actions).perform()

    def row(self):
        """The row on screen, once there is one."""
        return int(until(lambda: self.run("return document.querySelector('#item').dataset.row")))

    def saved(self):
        until(lambda: self.text("#saving") == "Saved")

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]
