// Making elements. Strings become text nodes, so a name is never read as markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  dressed(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Lists are flattened, and what is false or absent is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

const isPresent = (value) => value !== false && value != null;

function dressed(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes).filter(([, value]) => isPresent(value))) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}
