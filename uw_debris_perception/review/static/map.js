/** The plan of the track, the searched area and the items. Map coordinates are meters, with y up. */

import { requestJson } from "./api.js";
import { getElement, trackDrag } from "./dom.js";
import { Layer, paintCoverage, paintItems, paintSelection } from "./map-painter.js";
import { store } from "./store.js";

/** In CSS pixels. */
const PADDING = 34;
const HIT_RADIUS = 14;
const MIN_DRAG_DISTANCE = 4;
const MIN_EXTENT_M = 4;
const ZOOM_STEP = 1.6;
const AREA_DELAY_MS = 400;

/** An immutable view of the map: `size` in CSS pixels, `center` in meters and `scale` in pixels per meter. */
class Viewport {
  constructor({ size, center, scale }) {
    Object.assign(this, { size, center, scale });
  }

  project(position) {
    return [
      this.size[0] / 2 + (position[0] - this.center[0]) * this.scale,
      this.size[1] / 2 - (position[1] - this.center[1]) * this.scale,
    ];
  }

  contains(position) {
    const [x, y] = this.project(position);
    return x >= 0 && y >= 0 && x <= this.size[0] && y <= this.size[1];
  }

  pan(deltaX, deltaY) {
    return new Viewport({ ...this, center: [this.center[0] - deltaX / this.scale, this.center[1] + deltaY / this.scale] });
  }

  /** Zoom so that the map position under the pixel `pivot` stays there. */
  zoom(factor, pivot = this.size.map((length) => length / 2)) {
    const offset = pivot.map((value, axis) => (value - this.size[axis] / 2) * (1 - factor));
    return new Viewport({ ...this, scale: this.scale * factor }).pan(...offset);
  }
}

class SurveyMap {
  viewport = null;
  #element = getElement("map");
  #layers = [paintCoverage, paintItems, paintSelection].map((paint) => new Layer(this.#element, paint));
  #mapIndex = -1;
  /** The visible items on the map that is shown, and the store's arrays that they were derived from. */
  #items = [];
  #visible = null;
  #maps = null;
  #searchedAreas = [];
  #isFitted = true;
  #selectionRectangle = null;
  #isDrawPending = false;
  #revealedKey = null;

  constructor() {
    new ResizeObserver(() => this.#resize()).observe(this.#element);
    store.addEventListener("selection", () => this.#update());
    this.#element.addEventListener("pointerdown", (event) => event.button === 0 && this.#startDrag(event));
    this.#element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#setViewport(this.viewport.zoom(Math.exp(-event.deltaY / 400), [event.offsetX, event.offsetY]));
    }, { passive: false });
    getElement("zoom-in").addEventListener("click", () => this.#setViewport(this.viewport.zoom(ZOOM_STEP)));
    getElement("zoom-out").addEventListener("click", () => this.#setViewport(this.viewport.zoom(1 / ZOOM_STEP)));
    getElement("zoom-fit").addEventListener("click", () => this.#fit());
  }

  get #size() {
    return [this.#element.clientWidth, this.#element.clientHeight];
  }

  #update() {
    const { current, maps, visible } = store;
    const mapIndex = current?.map ?? Math.max(0, maps.findIndex(({ dives }) => dives.includes(current?.dives[0])));
    document.querySelector("main").classList.toggle("without-map", !maps.length);
    getElement("map-title").textContent = maps[mapIndex]?.title ?? "No map: this survey has no navigation data.";
    if (!maps.length) return;
    const isOtherMap = mapIndex !== this.#mapIndex;
    this.#mapIndex = mapIndex;
    if (isOtherMap || visible !== this.#visible) this.#items = visible.filter((item) => item.map === mapIndex);
    if (isOtherMap || (maps !== this.#maps && this.#isFitted)) this.#fit();
    if (maps !== this.#maps) this.#loadSearchedAreas();
    if (current?.key !== this.#revealedKey && current?.position && !this.viewport.contains(current.position)) {
      this.#setViewport(new Viewport({ ...this.viewport, center: current.position }));
    }
    this.#visible = visible;
    this.#maps = maps;
    this.#revealedKey = current?.key;
    this.#requestDraw();
  }

  /** The areas take the server a while, so they are requested after the images. */
  #loadSearchedAreas() {
    setTimeout(async () => {
      this.#searchedAreas = await requestJson("searched-areas").catch(() => []);
      this.#requestDraw();
    }, AREA_DELAY_MS);
  }

  #setViewport(viewport) {
    this.viewport = viewport;
    this.#isFitted = false;
    this.#requestDraw();
  }

  #resize() {
    if (!this.viewport) return;
    if (this.#isFitted) this.#fit();
    else this.#setViewport(new Viewport({ ...this.viewport, size: this.#size }));
  }

  #fit() {
    const size = this.#size;
    const [left, bottom, right, top] = store.maps[this.#mapIndex].bounds;
    const scales = [right - left, top - bottom].map((extent, axis) =>
      Math.max(size[axis] - 2 * PADDING, 1) / Math.max(extent, MIN_EXTENT_M));
    this.#setViewport(new Viewport({ size, center: [(left + right) / 2, (bottom + top) / 2], scale: Math.min(...scales) }));
    this.#isFitted = true;
  }

  #startDrag(event) {
    const start = [event.offsetX, event.offsetY];
    let previous = start;
    let hasMoved = false;
    trackDrag(this.#element, event, ({ offsetX, offsetY }) => {
      hasMoved ||= Math.hypot(offsetX - start[0], offsetY - start[1]) > MIN_DRAG_DISTANCE;
      if (!hasMoved) return;
      if (event.shiftKey) this.#selectionRectangle = [start, [offsetX, offsetY]];
      else this.#setViewport(this.viewport.pan(offsetX - previous[0], offsetY - previous[1]));
      previous = [offsetX, offsetY];
      this.#requestDraw();
    }, () => {
      if (!hasMoved) this.#selectNearest(start, event.shiftKey || event.ctrlKey || event.metaKey);
      else if (event.shiftKey) this.#selectBetween(start, previous);
      this.#selectionRectangle = null;
      this.#requestDraw();
    });
  }

  #selectNearest(point, toggle) {
    const distances = this.#items.map(({ position }) =>
      Math.hypot(...this.viewport.project(position).map((value, axis) => value - point[axis])));
    const minimum = distances.reduce((first, second) => Math.min(first, second), HIT_RADIUS);
    const nearest = this.#items[distances.indexOf(minimum)];
    if (nearest) store.select(store.visible.indexOf(nearest), { toggle });
  }

  #selectBetween(start, end) {
    const isInside = ({ position }) =>
      this.viewport.project(position).every((value, axis) => (value - start[axis]) * (value - end[axis]) <= 0);
    store.selectKeys(this.#items.filter(isInside).map(({ key }) => key));
  }

  #requestDraw() {
    if (this.#isDrawPending) return;
    this.#isDrawPending = true;
    requestAnimationFrame(() => {
      this.#isDrawPending = false;
      const { viewport } = this;
      const [coverageLayer, itemLayer, selectionLayer] = this.#layers;
      coverageLayer.update(viewport, store.maps[this.#mapIndex].tracks, this.#searchedAreas[this.#mapIndex]);
      itemLayer.update(viewport, this.#items);
      selectionLayer.update(viewport, store.selected.filter(({ map }) => map === this.#mapIndex), this.#selectionRectangle);
    });
  }
}

export const surveyMap = new SurveyMap();
