// Find and make elements. Text always goes in as text, never as markup.

export function getElement<Found extends HTMLElement>(id: string): Found {
  return document.getElementById(id) as Found;
}

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function createButton(text: string, name: string, onclick: () => void) {
  const element = createElement(
    "button",
    { type: "button", className: "lab-button" },
    text,
  );
  element.setAttribute("aria-label", name);
  element.onclick = onclick;
  return element;
}

/** Text that keeps its line breaks, and that a keyboard can scroll. */
export function createPreformatted(text: string, className = ""): HTMLPreElement {
  return createElement("pre", { className, tabIndex: 0 }, text);
}
