/** The box editor: a modal dialog in which boxes are drawn, adjusted and decided. */

import { requestJson } from "./api.js";
import { clamp, getElement, trackDrag } from "./dom.js";
import { formatTime } from "./format.js";
import { CORNERS, FrameView } from "./frame-view.js";
import { store } from "./store.js";

/** In screen pixels. A shorter drag is a click. */
const MIN_DRAG_DISTANCE = 4;
const KEY_STEP = 4;

/** Dispatches `change` after the frame or the selected box changes. */
class Editor extends EventTarget {
  frame = null;
  #dialog = getElement("editor");
  #view = new FrameView(getElement("editor-frame"), { isEditable: true });
  #frameKey = null;
  #selectedIndex = null;
  #isDragging = false;
  #nextLabel = "non_biodegradable";

  constructor() {
    super();
    this.#view.svg.addEventListener("pointerdown", (event) => event.button === 0 && this.#startDrag(event));
    store.addEventListener("request", () => this.isOpen && !store.pendingCount && this.#load(this.#frameKey));
  }

  get isOpen() {
    return this.#dialog.open;
  }

  get isComplete() {
    return store.completeFrameKeys.has(this.#frameKey);
  }

  get selectedBox() {
    return this.frame?.boxes.find(({ index }) => index === this.#selectedIndex);
  }

  open(frame, itemKey) {
    this.frame = frame;
    this.#frameKey = frame.key;
    this.#selectedIndex = frame.boxes.find(({ item }) => item === itemKey)?.index;
    this.#dialog.showModal();
    this.#render();
  }

  close() {
    this.#dialog.close();
  }

  /** Show another frame. Resolves to false if there is none in that direction. */
  async stepFrame(step) {
    if (!store.frames.has(this.#frameKey)) await store.loadFrames();
    const frames = store.listRecords("frames");
    const next = frames[frames.findIndex(({ key }) => key === this.#frameKey) + step];
    if (!next) return false;
    if (store.mode === "frames") store.selectKeys([next.key]);
    this.frame = this.#selectedIndex = null;
    this.#load(next.key);
    return true;
  }

  selectNextBox() {
    const { boxes } = this.frame;
    this.#selectedIndex = boxes[(boxes.indexOf(this.selectedBox) + 1) % boxes.length].index;
    this.#render();
  }

  /** Apply item changes to the selected box. An unconfirmed detection becomes an item. */
  decideBox(changes) {
    this.#nextLabel = changes.label ?? this.#nextLabel;
    store.submit("decide-box", { frame: this.frame.key, index: this.#selectedIndex, changes });
  }

  deleteBox() {
    store.submit("set-box", { frame: this.frame.key, index: this.#selectedIndex, box: null });
  }

  addCenteredBox() {
    const [width, height] = this.frame.size;
    this.#addBox([0.4 * width, 0.4 * height, 0.6 * width, 0.6 * height]);
  }

  /** Move the selected box by one step, or only its bottom right corner. */
  nudgeBox(direction, isResizing) {
    const offset = direction.map((sign) => sign * KEY_STEP * this.#view.pixelSize);
    const { selectedBox } = this;
    selectedBox.box = this.#transformBox(selectedBox.box, offset, isResizing ? CORNERS[2] : null);
    this.#render();
    this.#saveBox(selectedBox);
  }

  async toggleComplete() {
    const isComplete = !this.isComplete;
    store.submit("complete-frame", { frame: this.frame.key, is_complete: isComplete });
    if (isComplete && !(store.mode === "frames" && (await this.stepFrame(1)))) this.close();
  }

  async #load(frameKey) {
    this.#frameKey = frameKey;
    const frame = (await requestJson("details", { frame: frameKey }).catch(() => null))?.frames[0];
    // A response must not overwrite an edit that was made after its request.
    if (frame?.key !== this.#frameKey || this.#isDragging || (this.frame && store.pendingCount)) return;
    this.frame = frame;
    this.#render();
  }

  #render() {
    const { frame } = this;
    getElement("editor-title").textContent = `Frame ${frame.id} · ${frame.name || formatTime(frame.time)}`;
    getElement("editor-status").textContent = this.isComplete ? "Complete" : "";
    this.#view.draw(frame, ({ index }) => index === this.#selectedIndex);
    this.dispatchEvent(new Event("change"));
  }

  /** Return `box` with one corner moved by `offset`, or all of it if `corner` is null. It stays inside the frame. */
  #transformBox(box, offset, corner) {
    const result = [...box];
    for (const [axis, limit] of this.frame.size.entries()) {
      if (corner) {
        result[corner[axis]] = clamp(box[corner[axis]] + offset[axis], 0, limit);
        if (result[axis] > result[axis + 2]) [result[axis], result[axis + 2]] = [result[axis + 2], result[axis]];
      } else {
        const shift = clamp(offset[axis], -box[axis], limit - box[axis + 2]);
        result[axis] += shift;
        result[axis + 2] += shift;
      }
    }
    return result;
  }

  #startDrag(event) {
    if (!this.frame) return;
    const origin = this.#view.getPoint(event).map((value, axis) => clamp(value, 0, this.frame.size[axis]));
    const hitIndex = Number(event.target.closest(".box")?.dataset.index);
    // Only the selected box moves, so that a new box can start inside any other.
    const isAdjusting = hitIndex === this.#selectedIndex;
    const target = isAdjusting ? this.selectedBox : { box: [...origin, ...origin], status: "accepted" };
    const corner = isAdjusting ? CORNERS[event.target.dataset.corner] : CORNERS[2];
    const startBox = target.box;
    let hasMoved = false;
    this.#isDragging = true;
    trackDrag(this.#view.svg, event, (moveEvent) => {
      const offset = this.#view.getPoint(moveEvent).map((value, axis) => value - origin[axis]);
      if (!hasMoved && Math.hypot(...offset) < MIN_DRAG_DISTANCE * this.#view.pixelSize) return;
      if (!hasMoved && !isAdjusting) this.frame.boxes.push(target);
      hasMoved = true;
      target.box = this.#transformBox(startBox, offset, corner);
      this.#render();
    }, () => {
      this.#isDragging = false;
      if (!hasMoved) this.#selectedIndex = hitIndex;
      else if (isAdjusting) this.#saveBox(target);
      else this.#addBox(target.box);
      this.#render();
    });
  }

  #saveBox({ index, box }) {
    store.submit("set-box", { frame: this.frame.key, index, box });
  }

  async #addBox(box) {
    const frameKey = this.frame.key;
    this.#selectedIndex = null;
    const changes = await store.submit("add-box", { frame: frameKey, box, label: this.#nextLabel });
    if (frameKey === this.#frameKey) this.#selectedIndex = changes?.box_index;
  }
}

export const editor = new Editor();
