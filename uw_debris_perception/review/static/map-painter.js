/** Paints the map's layers. Each is cached in a canvas of its own, since selecting changes only the top one. */

const MAX_NUMBERED_MARKERS = 40;
const MAX_LARGE_MARKERS = 400;
const styles = getComputedStyle(document.documentElement);
const getColor = (name) => styles.getPropertyValue(`--${name}`);

function buildPath(polylines) {
  const path = new Path2D();
  for (const points of polylines) {
    points.forEach(([x, y], index) => (index ? path.lineTo(x, y) : path.moveTo(x, y)));
  }
  return path;
}

function buildCircle(x, y, radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

/** A canvas that is repainted only when the viewport or another argument of `paint` is a different object. */
export class Layer {
  #canvas = document.createElement("canvas");
  #arguments = [];
  #paint;

  constructor(parent, paint) {
    parent.append(this.#canvas);
    this.#paint = paint;
  }

  update(viewport, ...values) {
    const nextArguments = [viewport, ...values];
    if (nextArguments.every((value, index) => value === this.#arguments[index])) return;
    this.#arguments = nextArguments;
    [this.#canvas.width, this.#canvas.height] = viewport.size.map((length) => length * devicePixelRatio);
    const context = this.#canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    this.#paint(context, ...nextArguments);
  }
}

export function paintCoverage(context, viewport, tracks, searchedRings) {
  const maxLengthM = 90 / viewport.scale;
  const magnitude = 10 ** Math.floor(Math.log10(maxLengthM));
  const lengthM = magnitude * ([5, 2].find((factor) => factor * magnitude <= maxLengthM) ?? 1);
  const scaleBarY = viewport.size[1] - 12;
  context.fillStyle = getColor("muted");
  context.fillRect(12, scaleBarY, lengthM * viewport.scale, 2);
  context.fillText(`${Number(lengthM.toPrecision(1))} m`, 12, scaleBarY - 5);

  context.transform(viewport.scale, 0, 0, -viewport.scale, ...viewport.project([0, 0]));
  context.fillStyle = "#4cc9e01f";
  context.fill(buildPath(searchedRings ?? []), "evenodd");
  context.strokeStyle = "#4cc9e099";
  context.lineWidth = 1 / viewport.scale;
  context.stroke(buildPath(tracks));
}

export function paintItems(context, viewport, allItems) {
  const items = allItems.filter(({ position }) => viewport.contains(position));
  const isDense = items.length > MAX_LARGE_MARKERS;
  const radius = isDense ? 1 : 4;
  const getColorName = ({ status, label }) => (status === "rejected" ? "border" : status === "collected" ? status : label);
  for (const [colorName, group] of Map.groupBy(items, getColorName)) {
    context.fillStyle = getColor(colorName);
    for (const { position, label } of group) {
      const [x, y] = viewport.project(position);
      // Rectangles are several times faster to fill than arcs.
      if (isDense || label === "biodegradable") context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      else context.fill(buildCircle(x, y, radius + 0.5));
    }
  }
  if (items.length > MAX_NUMBERED_MARKERS) return;
  context.fillStyle = getColor("text");
  const numberedPoints = [];
  for (const { position, id } of items) {
    const [x, y] = viewport.project(position);
    if (numberedPoints.some(([otherX, otherY]) => Math.abs(otherX - x) < 18 && Math.abs(otherY - y) < 11)) continue;
    context.fillText(id, x + 8, y - 6);
    numberedPoints.push([x, y]);
  }
}

export function paintSelection(context, viewport, items, rectangle) {
  context.strokeStyle = context.fillStyle = getColor("text");
  if (rectangle) {
    const [[left, top], [right, bottom]] = rectangle;
    context.strokeRect(left, top, right - left, bottom - top);
  }
  context.lineWidth = 2;
  for (const { position } of items) {
    const [x, y] = viewport.project(position);
    if (items.length > MAX_LARGE_MARKERS) context.fillRect(x - 1, y - 1, 2, 2);
    else context.stroke(buildCircle(x, y, 8));
  }
}
