"""Uses a report in headless Chromium, and prints what a reader would find as JSON."""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

report, typed = Path(sys.argv[1]).resolve(), sys.argv[2]
seen = {"requests": [], "problems": []}
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=["--disable-gpu", "--disable-quic"],
    )
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.on("request", lambda request: seen["requests"].append(request.url))
    page.on("pageerror", lambda error: seen["problems"].append(str(error)))
    page.on("dialog", lambda dialog: (seen["problems"].append("a dialog"), dialog.dismiss()))
    page.on("console", lambda message: seen["problems"].append(message.text))
    page.goto(report.as_uri())

    def texts(selector):
        return page.locator(selector).all_text_contents()

    seen["sections"] = {
        part.get_attribute("id"): " ".join(part.text_content().split())
        for part in page.locator("#verdict, section").all()
    }
    seen["elements"] = page.locator("*").count()

    seen["periods"] = texts("#period")
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 40)
    page.mouse.up()
    seen["periods"] += texts("#period")
    page.click("#zoom-all")
    seen["periods"] += texts("#period")

    page.fill("#search", typed)
    seen["results"] = texts("#results td.recorded")
    page.click("#results td a")
    seen["detail"] = texts("#detail")[0]
    seen["injected"] = page.locator("img, iframe, [onerror]").count()

    page.evaluate(
        "addEventListener('beforeprint', () => "
        "window.shut = document.querySelectorAll('details:not([open])').length)"
    )
    page.pdf(page_ranges="1")
    seen["shut_on_paper"] = page.evaluate("window.shut")
    browser.close()
print(json.dumps(seen))
