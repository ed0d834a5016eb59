"""From files to a live version, and back to the one before."""

from selenium.webdriver import Keys

import wordkin
from tests.app.explorer.data import shop_catalogue, shop_log, title
from tests.harness.processes import Server
from tests.support import COMPASS, as_text, plant, topical, write

RECORD_PROGRESS = """
    window.shares = [];
    const bar = document.querySelector('progress');
    new MutationObserver(() => shares.push(bar.value)).observe(bar, {attributeFilter: ['value']});
"""


def corpora(server):
    return [corpus["name"] for corpus in server.get("/corpora").json()["corpora"]]


def names(server):
    return [model["name"] for model in server.get("/models").json()["models"]]


def test_a_shop_goes_from_two_files_to_a_filtered_basket(page, tmp_path):
    with Server(tmp_path) as server:
        page.visit(server, "explore")
        assert page.texts(".starts strong") == ["A shop's log", "Text", "A vector file"]
        page.click("Text")  # the wrong start
        page.attach("Drop or choose text files", write(tmp_path / "own" / "My Orders.csv", shop_log()))
        page.click("Make a new model from this log")
        page.until(lambda: page.value("Session column") == "session" and page.value("Customer column") == "customer")
        assert page.value("Model name") == "my-orders"

        products = shop_catalogue().replace("sku,title", "code,étiquette").encode("cp1252")
        page.attach("Drop or choose the catalogue", write(tmp_path / "own" / "products.csv", products))
        page.expect("is not utf-8 text", "[role=alert]")
        page.driver.switch_to.active_element.send_keys("cp1252" + Keys.TAB)
        page.choose("Key column", "code")
        page.settle()
        page.choose("Title column", "étiquette")
        page.settle()
        assert (page.value("Kind of price"), page.value("Kind of in_stock")) == ("number", "boolean")
        page.choose("Kind of blurb", "skip")
        page.settle()
        assert page.violations() == []

        page.click("Training options")
        page.fill("Min count", "999" + Keys.ENTER)
        page.expect("No item occurs 999 times", "[role=alert]")
        page.until(lambda: page.has_focus("Min count"))
        assert page.value("Model") == "my-orders"
        page.run(RECORD_PROGRESS)
        page.fill("Min count", "1" + Keys.ENTER)
        page.expect("my-orders@1 is live")
        shares = page.run("return shares")
        assert shares[shares.index(min(shares)) :] == sorted(shares[shares.index(min(shares)) :]) and shares[-1] == 1
        assert "Plain counts" in page.text() and not {"words", "tokens", "tokens."} & set(page.text().split())

        page.click("See recommendations")
        page.expect("Popular")
        page.fill("Item", "kind5 no.3")
        page.click(title(5, 3))
        page.expect("Recommended next")
        page.choose("Field", "colour")
        page.field("Value").click()
        page.click("green")
        page.click("Add filter")
        page.expect("colour is green")
        page.settle()
        expected = wordkin.load("my-orders", server.models).recommend(["a5i3"], 12, where={"colour": "green"})
        assert page.text("tbody .key").split() == [hit.word for hit in expected]
        assert "blurb" not in server.get("/models/my-orders/items").json()["fields"]
        assert corpora(server) == ["My Orders.csv"] and names(server) == ["my-orders"]

        page.click("New model")
        assert page.value("Model name") == "" and "My Orders" not in page.text(".chooser")
        page.drop("Drop or choose the log", {"stock.csv": shop_catalogue(), "My Orders.csv": shop_log(1)})
        page.expect("stock.csv will be the catalogue of my-orders-2")


def test_the_journey_from_text_to_rollback_always_tells_the_truth(page, tmp_path):
    def retrain(outcome, **options):
        page.click("Train")
        page.choose("Or a file on the server", "notes.txt")
        page.click("Training options")
        for label, value in options.items():
            page.fill(label, value)
        page.fill("Epochs", "3" + Keys.ENTER)
        page.expect("It will replace notes@1, which is live", "dialog")
        page.click("Replace")
        page.expect(outcome)

    with Server(tmp_path) as server:
        page.visit(server, "new?from=text")
        page.attach("Drop or choose text files", notes := write(tmp_path / "own" / "notes.txt", "a first draft\n"))
        page.expect("a first draft")
        write(notes, as_text(topical(15_000)))
        page.click("Training options")
        page.fill("Epochs", "50000" + Keys.ENTER)
        page.expect("notes.txt has changed since it was chosen")
        page.attach("Drop or choose text files", notes)
        page.expect(" ".join(topical(15_000)[0]))
        page.field("Epochs").send_keys(Keys.ENTER)
        page.expect("words a second")
        page.settle()
        assert page.violations() == []
        page.click("Cancel")
        page.expect("Cancelled")
        page.fill("Epochs", "3" + Keys.ENTER)
        page.expect("notes@1 is live. Read 1,500 rows")
        assert corpora(server) == ["notes.txt"]

        retrain("notes@2 is live")
        server.put("/models/notes/aliases/live", json={"version": 1})
        page.expect("notes@2 went live, but is not live now")
        retrain("notes@3 was held by the gate", Dim="8")
        assert "It has dim 8" in page.text() and "PUT" not in page.text() and "refreshing" not in page.text()
        page.click("Promote notes@3")
        page.expect("need refreshing", "dialog")
        page.click("Cancel")

        page.click("Train")
        page.expect("notes@3 succeededheld")
        server.train(corpus="notes.txt", model="notes", epochs=3)
        page.expect("notes@4 succeededlive")
        page.click("Delete notes.txt")
        page.click("Delete")
        page.until(lambda: not corpora(server))

        page.click("Versions")
        page.expect("Promote notes@2")
        page.settle()
        assert page.run("return document.querySelector('.plot').data.map((trace) => trace.x)") == [[1, 2, 4], [3]]
        page.run("document.querySelectorAll('details').forEach((details) => details.open = true)")
        page.click("Delete notes@3")
        page.click("Delete")
        page.until(lambda: "notes@3" not in page.text("main"))
        assert page.run("return scrollY > 500 && document.querySelector('[data-part=\"notes@2\"] > details').open")
        page.click("Roll back to notes@1")
        page.click("Replace")
        page.expect("notes@1live")


def test_an_upload_stays_in_its_model_and_replaces_nothing_unasked(page, tmp_path):
    with Server(tmp_path, "--no-trainer") as server:
        plant(server.models, COMPASS)
        page.visit(server, "new?from=text")
        page.fill("Or paste text", "the cat sat")
        page.fill("Model name", "default" + Keys.ENTER)
        page.expect("There is a model named default")
        page.click("Clear")
        page.until(lambda: page.value("Or paste text") == "")
        page.fill("Or paste text", "the cat sat")
        page.run("return document.querySelector('main button.primary')").click()  # the first click after pasting
        page.expect("Waiting for a trainer")

        page.click("Catalogue")  # of the model that is in training
        page.drop("Drop or choose the catalogue", {"a.csv": "id,name,size\neast,East,1\nwest,West,2\n"})
        page.expect("It has 2 items")
        page.click("Upload")
        page.expect("The catalogue of text: 2 items")
        page.drop("Drop or choose the catalogue", {"b.csv": "id,name,size\nnorth,North,big\n"})
        page.expect("has 'big' in 'size'", "[name=kinds] [role=alert]")
        page.choose("Kind of size", "text")
        page.expect("It has 1 item")
        page.choose("Model", "default")
        page.expect("default has no catalogue")
        page.settle()
        assert "b.csv" not in page.text()
        page.choose("Model", "text")
        page.expect("The first rows of b.csv")
        page.click("Upload")
        page.expect("b.csv will replace the catalogue of text, which has 2 items", "dialog")
        page.click("Cancel")
        page.settle()
        assert server.get("/models/text/items").json()["items"] == 2
        page.click("Clear")
        page.until(lambda: not corpora(server))

        page.choose("Model", "default")
        page.expect("default has no catalogue")
        page.click("Train")
        page.drop("Drop or choose a vector file", {"cut.vec": "3 3\na 1 2 3\nb 3 2 1\n"})
        page.expect("a 1 2 3")
        page.click("Import")
        page.click("Replace")
        page.until(lambda: page.has_focus("Ignore row count"))
        page.choose("Ignore row count", "yes")
        page.click("Import")
        page.click("Replace")
        page.expect("default@2 was held by the gate, and is not live")
        page.click("New model")
        page.click("A vector file")
        page.drop("Drop or choose a vector file", {"glove.6B.txt": "a 1 2\nb 2 1\n"})
        page.expect("first live version of glove")
        page.click("Import")
        page.expect("glove@1 is live")


def test_a_cut_network_is_said_and_can_be_tried_again(chromium, odd):
    page = chromium
    page.visit(odd, f"job?id={odd.submit(text='a b', model='waiting')}")
    page.emulate(offline=True)
    page.expect("Lost the server")
    page.emulate()
    page.until(lambda: "Lost the server" not in page.text())

    page.visit(odd, "explore?model=odd")
    page.emulate(offline=True)
    page.fill("Word", "t0w1" + Keys.ENTER)
    page.expect("The server can't be reached")
    page.emulate()
    page.click("Try again")
    page.expect("Neighbours of t0w1")
