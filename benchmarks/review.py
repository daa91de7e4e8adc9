"""Times the review page in Chromium, on a simulated survey whose items are replicated over a larger area.

Usage: python -m benchmarks.review [ITEM_COUNT ...]
"""

import math
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.reporting.outputs import update_outputs
from uw_debris_perception.survey.records import ItemView
from uw_debris_perception.survey.storage import open_database

_COMMAND = [sys.executable, "-m", "uw_debris_perception.cli"]
_TILE_SPACING_M = 15
_TILE_DURATION_NS = 60 * SECOND
_KEY_COUNT = 40
_HAS_LOADED = "[...document.querySelectorAll('.card img')].map((image) => image.naturalWidth).every(Boolean)"
# Resolves to the milliseconds from the next key press until its result is saved and painted.
_TIME_NEXT_KEY = """() => {
  globalThis.keyLatency = new Promise((resolve) => addEventListener("keydown", async ({ timeStamp }) => {
    const { store } = await import("/static/store.js");
    while (store.pendingCount) await new Promise((next) => store.addEventListener("request", next, { once: true }));
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
  }, { once: true }));
}"""


def replicate_survey(source_directory: Path, directory: Path, item_count: int) -> None:
    """Write a survey with `item_count` items, by tiling the items, frames and track of another on a square grid."""
    with open_database(source_directory) as source, open_database(directory, write=True) as database:
        items = source.read_items()
        frames = source.read_frames()
        views = source.read_views()
        tile_count = math.ceil(item_count / len(items))
        metadata = source.read_metadata()
        database.save_metadata(replace(metadata, last_ns=metadata.first_ns + tile_count * _TILE_DURATION_NS))
        for segment in source.read_segments().values():
            database.save_segment(segment)
        for tile in range(tile_count):
            x_offset, y_offset = (_TILE_SPACING_M * index for index in divmod(tile, math.isqrt(tile_count)))
            time_offset_ns = tile * _TILE_DURATION_NS
            # Only the first tile keeps its fixes, which georeference all of them.
            fix = {"latitude": None, "longitude": None} if tile else {}
            for point in source.read_track():
                stamp_ns = point.stamp_ns + time_offset_ns
                database.add_track_point(
                    point._replace(stamp_ns=stamp_ns, x=point.x + x_offset, y=point.y + y_offset, **fix)
                )
            for footprint in source.read_footprints():
                vertices = [(x + x_offset, y + y_offset) for x, y in footprint.vertices]
                database.add_footprint(
                    replace(footprint, stamp_ns=footprint.stamp_ns + time_offset_ns, vertices=vertices)
                )
            for item_id, item in zip(range(tile * len(items) + 1, item_count + 1), items, strict=False):
                x, y, z = item.location.position
                location = replace(item.location, position=[x + x_offset, y + y_offset, z])
                database.save_item(
                    replace(item, id=item_id, first_ns=item.first_ns + time_offset_ns, location=location)
                )
                database.save_crop(item_id, source.read_crop(item.id))
                view = views[item.id][0]
                frame = frames[view.frame_id]
                frame = frame._replace(id=0, boxes=[frame.boxes[view.box_index]._replace(item_id=item_id)])
                frame_id = database.add_frame(frame, source.read_frame_image(view.frame_id))
                database.add_view(ItemView(item_id, frame_id, 0, view.quality))


def measure_key(page: Page, key: str) -> float:
    """Return the milliseconds from a key press until its result is saved and painted."""
    page.evaluate(_TIME_NEXT_KEY)
    page.keyboard.press(key)
    return page.evaluate("keyLatency")


def measure_review(page: Page, directory: Path) -> None:
    """Print the time to open a survey, and the latencies of keys."""
    start_time = time.perf_counter()
    with subprocess.Popen(
        [*_COMMAND, "review", directory, "--no-browser"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stderr.readline().split()[2]
            ready_time = time.perf_counter()
            page.goto(url)
            page.wait_for_function(f"() => document.querySelector('.card') && {_HAS_LOADED}")
            print(f"  server start {ready_time - start_time:.2f} s, page load {time.perf_counter() - ready_time:.2f} s")
            for key in "ArrowDown", "a", "z":
                latencies = []
                for _ in range(_KEY_COUNT):
                    page.wait_for_timeout(200)
                    latencies.append(measure_key(page, key))
                print(f"  key {key}: median {statistics.median(latencies):.0f} ms, maximum {max(latencies):.0f} ms")
        finally:
            server.kill()


def main() -> None:
    """Run the benchmark for each item count on the command line."""
    with tempfile.TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
        root = Path(temporary_directory)
        subprocess.run([*_COMMAND, "simulate", "--out", root / "dive", "--rate", "5"], check=True)
        subprocess.run([*_COMMAND, "survey", root / "dive", "--out", root / "source"], check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for item_count in map(int, sys.argv[1:] or [1000, 10_000]):
            directory = root / str(item_count)
            replicate_survey(root / "source/per_input/dive", directory, item_count)
            print(f"{item_count} items")
            measure_review(browser.new_page(viewport={"width": 1366, "height": 768}), directory)
            start_time = time.perf_counter()
            update_outputs(directory)
            print(f"  output files {time.perf_counter() - start_time:.1f} s")


if __name__ == "__main__":
    main()
