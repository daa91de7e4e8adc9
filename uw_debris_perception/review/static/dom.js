/** DOM construction. Strings become text nodes and attribute values, never markup. */

export const getElement = (id) => document.getElementById(id);

function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export function createElement(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

export function createSvgElement(tag, attributes = {}, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const clamp = (value, minimum, maximum) => Math.min(Math.max(value, minimum), maximum);

/** Call `onMove` for each movement of the pointer that `event` pressed, then `onEnd` once it is released. */
export function trackDrag(element, event, onMove, onEnd) {
  const controller = new AbortController();
  const options = { signal: controller.signal };
  element.setPointerCapture(event.pointerId);
  element.addEventListener("pointermove", onMove, options);
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, (endEvent) => {
      controller.abort();
      onEnd(endEvent);
    }, options);
  }
}
