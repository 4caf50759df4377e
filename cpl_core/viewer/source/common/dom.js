// Building and updating elements. Strings become text nodes, so users' text is never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {...(Node | string)} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @param {Element} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {Element} element @param {string} name @param {unknown} value */
export function setAttribute(element, name, value) {
  if (element.getAttribute(name) !== String(value)) element.setAttribute(name, String(value));
}

/** After the pointer has used a control, Space and the arrows should reach the player, and not that control. @param {HTMLElement} control */
export function returnKeys(control) {
  const player = control.closest(".cpl-player, .cpl-playground");
  if (player instanceof HTMLElement) player.focus({ preventScroll: true });
  else control.blur();
}

/** @param {string} text @param {() => void} act @param {Record<string, string>} [attributes] */
export function button(text, act, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, text);
  element.addEventListener("click", (event) => {
    if (event.detail) returnKeys(element);
    act();
  });
  return element;
}

/** @param {string} label @param {Record<string, string> | [string, string][]} options @param {(value: string) => void} act */
export function dropdown(label, options, act) {
  const pairs = Array.isArray(options) ? options : Object.entries(options);
  const element = el("select", { "aria-label": label }, ...pairs.map(([value, text]) => el("option", { value }, text)));
  let byKey = false;
  element.onkeydown = (event) => void (byKey = event.key.startsWith("Arrow"));
  element.onpointerdown = () => void (byKey = false);
  element.addEventListener("change", () => {
    if (!byKey) returnKeys(element);
    act(element.value);
  });
  return element;
}

/** @param {string} label @param {number[]} range Least, most and step. @param {(value: number) => void} act */
export function slider(label, [least, most, step], act) {
  const limits = { min: String(least), max: String(most), step: step ? String(step) : "any" };
  const element = el("input", { type: "range", "aria-label": label, ...limits });
  element.addEventListener("input", () => act(element.valueAsNumber));
  element.addEventListener("click", () => returnKeys(element));
  return element;
}

/** The style sheet shows whichever of the two buttons applies. @param {((on: boolean) => void) | undefined} present */
export function presentButtons(present) {
  if (!present) return [];
  return [
    button("Present", () => present(true), { class: "cpl-control", title: "Large type on the full screen" }),
    button("Exit", () => present(false), { class: "cpl-exit" }),
  ];
}

/** Returns a function that tells whether its arguments differ from those of its last call. */
export function changeDetector() {
  /** @type {unknown[] | null} */
  let last = null;
  return (/** @type {unknown[]} */ ...values) => {
    const changed = !last || values.some((value, place) => value !== last?.[place]);
    last = values;
    return changed;
  };
}

/** Returns a function that tells whether any of the element is on screen. @param {Element} element */
export function watchSight(element) {
  let isInSight = true;
  new IntersectionObserver((entries) => (isInSight = entries[entries.length - 1].isIntersecting)).observe(element);
  return () => isInSight;
}

/** Whether a key press belongs to a control, and not to the page's shortcuts. @param {KeyboardEvent} event */
export function isTyping(event) {
  const fields =
    "input:not([type=range], [type=checkbox]), textarea, select, [role=slider], [role=dialog], [role=radio]";
  const inField = event.target instanceof Element && event.target.closest(fields) !== null;
  return inField || event.ctrlKey || event.metaKey || event.altKey;
}
