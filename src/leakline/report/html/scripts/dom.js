// Builds and updates elements. A string becomes text or an attribute's value, and never markup.

import { printable } from "./format.js";

const isShown = (value) => value != null && value !== false;

/** Kept apart from the listeners themselves, so that `patch` can hand them to another element. */
const HANDLERS = new WeakMap();
const dispatch = (event) => HANDLERS.get(event.currentTarget)[event.type]?.(event);

function setHandlers(element, handlers) {
  HANDLERS.set(element, handlers);
  for (const type of Object.keys(handlers)) element.addEventListener(type, dispatch);
}

/** Arrays are flattened; null, undefined and false are left out. */
function toNodes(children) {
  const toNode = (child) => (child instanceof Node ? child : new Text(printable(child)));
  return children.flat(Infinity).filter(isShown).map(toNode);
}

/** Replaces the children. */
export function fill(element, ...children) {
  element.replaceChildren(...toNodes(children));
  return element;
}

/**
 * Gives the same result as `fill`, but changes only what differs. That keeps the selection, the
 * focus and what was typed. An element with state of its own has a `data-key`, and is left alone
 * until that changes.
 */
export function patch(element, ...children) {
  const [present, wanted] = [[...element.childNodes], toNodes(children)];
  for (const extra of present.slice(wanted.length)) extra.remove();
  for (const [index, node] of wanted.entries()) {
    if (index < present.length) patchNode(present[index], node);
    else element.append(node);
  }
}

function patchNode(node, wanted) {
  if (node.nodeName !== wanted.nodeName || node.dataset?.key !== wanted.dataset?.key) {
    node.replaceWith(wanted);
  } else if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
  } else if (node.dataset.key === undefined) {
    for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
      const value = wanted.getAttribute(name);
      if (value === null) node.removeAttribute(name);
      else if (name === "style")
        node.style.cssText = value; // The policy forbids the attribute.
      else if (value !== node.getAttribute(name)) node.setAttribute(name, value);
    }
    setHandlers(node, HANDLERS.get(wanted));
    patch(node, [...wanted.childNodes]);
  }
}

function build(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const handlers = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isShown(value)) continue;
    if (name.startsWith("on")) handlers[name.slice(2)] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  setHandlers(element, handlers);
  if (classes.length) element.classList.add(...classes);
  return fill(element, rest);
}

/** `h("a.name", { href, onclick, "--depth": 2 }, ...children)`. The attributes are optional. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}
