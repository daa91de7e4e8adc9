/** Draws a frame and its boxes into an SVG element whose user units are image pixels. */

import { buildUrl } from "./api.js";
import { createSvgElement } from "./dom.js";
import { formatLabel, formatScore, formatStatus } from "./format.js";

/** The indices into [left, top, right, bottom] of each corner's x and y. */
export const CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]];
const CAPTION_HEIGHT = 16;

function formatCaption(box) {
  if (!box.item) return box.index == null ? "" : `Unconfirmed ${formatScore(box.score)}`;
  return `#${box.item_id} ${box.status === "rejected" ? formatStatus(box) : formatLabel(box.label)}`;
}

export class FrameView {
  #image = createSvgElement("image");
  #layer = createSvgElement("g");
  #drawArguments = null;

  constructor(svg, { isEditable = false } = {}) {
    this.svg = svg;
    this.isEditable = isEditable;
    svg.append(this.#image, this.#layer);
    new ResizeObserver(() => this.#drawArguments && this.draw(...this.#drawArguments)).observe(svg);
  }

  /** The size of one screen pixel, in image pixels. */
  get pixelSize() {
    return 1 / (this.svg.getScreenCTM()?.a || 1);
  }

  /** Return a pointer event's position in image pixels. */
  getPoint({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  clear() {
    this.#drawArguments = null;
    this.#image.removeAttribute("href");
    this.#layer.replaceChildren();
  }

  draw(frame, isSelected) {
    this.#drawArguments = [frame, isSelected];
    const [width, height] = frame.size;
    const url = buildUrl("frame.jpg", { frame: frame.key });
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.#image.setAttribute("width", width);
    this.#image.setAttribute("height", height);
    if (this.#image.getAttribute("href") !== url) this.#image.setAttribute("href", url);
    const { pixelSize } = this;
    this.svg.style.setProperty("--pixel", pixelSize);
    // Small boxes come last, so that they can be clicked inside larger ones.
    const getArea = ({ box: [left, top, right, bottom] }) => (right - left) * (bottom - top);
    const boxes = frame.boxes.toSorted((first, second) => getArea(second) - getArea(first));
    this.#layer.replaceChildren(...boxes.map((box) => this.#createBox(box, isSelected(box), pixelSize)));
  }

  #createBox(box, isSelected, pixelSize) {
    const [left, top, right, bottom] = box.box;
    const group = createSvgElement("g", {
      class: isSelected ? "box selected" : "box",
      "data-index": box.index,
      "data-status": box.status,
      "data-label": box.item && box.label,
    }, createSvgElement("rect", { class: "outline", x: left, y: top, width: right - left, height: bottom - top }));
    if (isSelected || this.isEditable) {
      const y = top > CAPTION_HEIGHT * pixelSize ? top - 7 * pixelSize : top + CAPTION_HEIGHT * pixelSize;
      group.append(createSvgElement("text", { x: left + 3 * pixelSize, y }, formatCaption(box)));
    }
    if (isSelected && this.isEditable) {
      group.append(...CORNERS.map(([xIndex, yIndex], corner) =>
        createSvgElement("circle", { class: "handle", cx: box.box[xIndex], cy: box.box[yIndex], "data-corner": corner })));
    }
    return group;
  }
}
