"""Make docs/images/page.png, the README's picture of the page. It needs Playwright, Pillow and Chromium."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "page.png"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("This needs chromium on the PATH.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = Path(folder) / "lenet.html"
        subprocess.run([sys.executable, "-m", "tracer", "lenet", "-o", file], check=True)
        browser = playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, "--disable-lcd-text"])
        page = browser.new_page(viewport={"width": 1440, "height": 810}, reduced_motion="reduce")
        page.goto(file.as_uri())
        page.fill("#search", "__setattr__ conv2")
        page.locator("#results li", has_text="__setattr__ conv2").first.click()
        page.keyboard.press("ArrowUp")
        page.mouse.move(0, 0)
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    PICTURE.parent.mkdir(exist_ok=True)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
