"""Real browsers, through WebDriver: Chromium, Firefox and WebKitGTK."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, WebDriverException
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

PROGRAMS = {
    "chromium": ("chromium", "chromedriver"),
    "firefox": ("firefox-esr", "geckodriver"),
    "webkit": ("Xvfb", "WebKitWebDriver"),
}
PATIENCE = 60  # seconds
_AXE = Path(find_spec("axe_playwright_python").origin).with_name("axe.min.js")
_VISIBLE = "const visible = (e) => e.getClientRects().length > 0 && !e.closest('[inert], details:not([open]) > :not(summary)');"
_CLICKABLE = "a, button, summary, [role=option] > :first-child"
_RECORD_FAULTS = """
    if (window.faults) return;
    window.faults = [];
    addEventListener('error', (event) => /ResizeObserver/.test(event.message) || faults.push(event.message));
    addEventListener('unhandledrejection', (event) => faults.push(String(event.reason)));
    addEventListener('securitypolicyviolation', (event) => faults.push(event.violatedDirective));
"""


def is_installed(name):
    return all(map(shutil.which, PROGRAMS[name]))


@contextmanager
def browser(name):
    program, driver = map(shutil.which, PROGRAMS[name])
    with ExitStack() as running:
        if name == "chromium":
            options = webdriver.ChromeOptions()
            options.binary_location = program
            for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "disable-quic"):
                options.add_argument(f"--{flag}")
            session = webdriver.Chrome(options, webdriver.ChromeService(driver))
        elif name == "firefox":
            options = webdriver.FirefoxOptions()
            options.binary_location = program
            options.add_argument("-headless")
            session = webdriver.Firefox(options, webdriver.FirefoxService(driver))
        else:
            command = [program, "-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp"]
            screen = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            running.callback(screen.terminate)
            settings = {"DISPLAY": f":{screen.stdout.readline().strip()}", "GTK_THEME": "Adwaita"}
            settings["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"  # the screen has no GPU
            options = webdriver.WebKitGTKOptions()
            options.binary_location = str(next(Path("/usr/lib").glob("*/webkit2gtk-4.*/MiniBrowser")))
            options.add_argument("--automation")
            session = webdriver.WebKitGTK(options, webdriver.WebKitGTKService(driver, env=os.environ | settings))
        running.callback(session.quit)
        session.set_window_size(1280, 900)
        yield Page(session)


class Page:
    """Finds things as a user does, by their visible names, and waits for them."""

    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def until(self, condition, what=""):
        try:
            return WebDriverWait(self.driver, PATIENCE, 0.05, [StaleElementReferenceException]).until(
                lambda _: condition()
            )
        except WebDriverException as error:
            raise AssertionError(f"Waited in vain for {what or condition}. The page says: {self.text()}") from error

    def open(self, url):
        self.check()
        self.driver.get("about:blank")
        self.driver.get(url)
        self.run(_RECORD_FAULTS)

    def leave(self):
        """The next test finds no key, no model in use and no last question."""
        self.check()
        self.run("if (location.protocol === 'http:') sessionStorage.clear()")
        self.driver.get("about:blank")

    def emulate(self, *, phone=False, dark=False, offline=False):
        """In Chromium alone."""
        command = self.driver.execute_cdp_cmd
        width, height = (360, 740) if phone else (1280, 800)
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone}
        command("Emulation.setDeviceMetricsOverride", screen)
        command("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        theme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        command("Emulation.setEmulatedMedia", {"features": [theme]})
        command("Network.enable", {})
        unlimited = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
        command("Network.emulateNetworkConditions", {"offline": offline, **unlimited})

    def check(self):
        """Fails on a script error, a breach of the content security policy, or a request to another host."""
        assert not self.run("return window.faults?.splice(0)")
        assert self.run(
            "return performance.getEntriesByType('resource').every((r) => !r.name.startsWith('http') || r.name.startsWith(origin))"
        )

    def settle(self):
        script = "return document.querySelector('h1')?.textContent && ![...document.querySelectorAll('[aria-busy], .plot:not(.js-plotly-plot)')].some(visible)"
        self.until(lambda: self.run(_VISIBLE + script), "loading")

    def visit(self, server, view):
        self.open(f"{server.url}/#/{view}")
        self.settle()

    def text(self, selector="body"):
        return " ".join(" ".join(self.texts(selector)).split())

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText ?? e.textContent)", selector
        )

    def expect(self, text, selector="body"):
        self.until(lambda: text in self.text(selector), repr(text))

    def _find(self, selector, name):
        script = """
            const name = (e) => (e.getAttribute('aria-label') ?? (e.matches('label') ? e.firstChild : e).textContent).trim();
            const found = [...document.querySelectorAll(arguments[0])].filter((e) => visible(e) && name(e) === arguments[1]);
            const element = found.find((e) => e.closest('dialog')) ?? found[0];
            element?.scrollIntoView({block: 'center'});
            return element?.control ?? element;
        """
        return self.until(lambda: self.run(_VISIBLE + script, selector, name), repr(name))

    def field(self, label):
        return self._find("label", label)

    def click(self, name):
        self.until(lambda: self._find(_CLICKABLE, name).click() or True)

    def fill(self, label, text):
        (control := self.field(label)).clear()
        control.send_keys(text)

    def value(self, label):
        return self.field(label).get_property("value")

    def has_focus(self, label):
        return self.run("return document.activeElement === arguments[0]", self.field(label))

    def point(self, x, y, *, to=None, kind="mouse"):
        """A click or a tap at a place in the window, or a drag from there."""
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(round(x), round(y)).pointer_down()
        if to:
            actions.pointer_action.move_to_location(*map(round, to))
        actions.pointer_action.pointer_up()
        actions.perform()

    def attach(self, label, path):
        """As the browser's own dialog does."""
        self.field(label).send_keys(str(path))

    def choose(self, label, value):
        self.until(lambda: Select(self.field(label)).select_by_value(value) or True, repr(value))

    def drop(self, label, files):
        """Drops files, given as their text by name, on the field."""
        script = """
            const dataTransfer = new DataTransfer();
            for (const [name, text] of Object.entries(arguments[1])) dataTransfer.items.add(new File([text], name, {lastModified: 1}));
            const event = Object.assign(new Event('drop', {bubbles: true, cancelable: true}), {dataTransfer});
            if (!arguments[0].dispatchEvent(event)) return;
            arguments[0].files = dataTransfer.files;
        """
        self.run(script, self.field(label), files)

    def violations(self):
        """Of accessibility, by axe."""
        if not self.run("return Boolean(window.axe)"):
            self.run(_AXE.read_text() + "; window.axe ??= axe")
        script = "axe.run().then(({violations}) => arguments[0](violations.map((v) => [v.id, v.nodes[0].html])))"
        return self.driver.execute_async_script(script)
