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
    page = browser.new_page(viewport={"width": 1280, "height": 720})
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
        for part in page.locator("#verdict, #answer, section").all()
    }
    seen["elements"] = page.locator("*").count()

    seen["answer_ends"] = page.evaluate("answer.getBoundingClientRect().bottom")
    seen["dead_links"] = page.evaluate(
        "[...document.links].map((link) => link.hash.slice(1))"
        ".filter((id) => !id.startsWith('event-') && !document.getElementById(id))"
    )
    seen["paths"] = [path.locator("li").all_text_contents() for path in page.locator(".path").all()]

    # Each link of the answer is followed by keyboard, and its address is then opened afresh.
    seen["places"] = {}
    for link in page.locator("#answer a").all():
        link.press("Enter")
        address = page.url
        page.reload()
        place = page.locator(address[address.index("#") :])
        if place.count():
            seen["places"][place.first.get_attribute("id")] = " ".join(
                place.first.inner_text().split()
            )
    page.goto(report.as_uri())

    seen["paper"] = {}
    for scheme in ["dark", "light"]:
        page.emulate_media(color_scheme=scheme)
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        seen["paper"][scheme] = page.evaluate(
            "(pen => (pen.drawImage(document.querySelector('canvas'), 0, 0), "
            "pen.getImageData(0, 0, 1, 1).data[0]))(new OffscreenCanvas(1, 1).getContext('2d'))"
        )
    page.set_viewport_size({"width": 390, "height": 844})
    seen["phone_width"] = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size({"width": 1280, "height": 720})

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

    page.keyboard.press("/")
    page.keyboard.insert_text(typed)
    seen["results"] = texts("#results td.recorded")
    page.click("#results td a")
    page.wait_for_selector("canvas:focus")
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
