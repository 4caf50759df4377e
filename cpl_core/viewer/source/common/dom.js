// Building elements that keep themselves up to date. Strings become text nodes, so users' text is never markup.
// Where an attribute or a child is a function, the element follows what that returns, at every `refresh`.

/**
 * @typedef {Record<string, string | number | boolean | ((event: any) => unknown)>} Attributes Those named on… are listeners.
 * @typedef {Node | string | (() => string)} Child
 */

// Their attributes would only set where a control starts.
const PROPERTIES = new Set(["value", "checked", "disabled", "hidden"]);
/** @type {WeakMap<Element, (() => unknown)[]>} */
const updates = new WeakMap();

/** Has `update` called at every refresh. @template {Element} E @param {E} element @param {() => unknown} update */
export function live(element, update) {
  element.setAttribute("data-live", "");
  updates.set(element, [...(updates.get(element) ?? []), update]);
  return element;
}

/** In the order of the page. What is inside an element with data-held waits. @param {Element} root */
export function refresh(root, selector = "[data-live]:not([data-held] *)") {
  for (const element of root.querySelectorAll(selector))
    if (element.isConnected) for (const update of updates.get(element) ?? []) update();
}

/** @param {Element} element @param {unknown} value Or a function that gives it. @param {(value: any) => unknown} apply */
function follow(element, value, apply) {
  if (typeof value !== "function") return apply(value);
  let last = NaN;
  live(element, () => last !== (last = value()) && apply(last));
}

/** @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag @param {Attributes} [attributes] @param {Child[]} children */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const child of children) {
    const node = element.appendChild(child instanceof Node ? child : new Text());
    if (node !== child) follow(element, child, (text) => (node.nodeValue = text));
  }
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (PROPERTIES.has(name)) follow(element, value, (now) => Object.assign(element, { [name]: now }));
    else follow(element, value, (now) => element.setAttribute(name, now));
  }
  return element;
}

/** @param {string} name Its classes. @param {Child[]} children */
export const div = (name, ...children) => el("div", { class: name }, ...children);

/** Words that stand back. @param {Child[]} children */
export const note = (...children) => el("p", { class: "cpl-faint" }, ...children);

/** A dot of this colour, before a name in a key. @param {string} colour */
export const swatch = (colour) => el("i", { class: "cpl-swatch", style: `background: ${colour}` });

/**
 * Its children are made anew whenever one of the `causes` changes.
 * @template {Element} E @param {E} element @param {() => unknown[]} causes @param {() => (Node | string)[]} make
 */
export function rebuilt(element, causes, make) {
  const changed = changeDetector();
  return live(element, () => {
    if (!changed(...causes())) return;
    element.replaceChildren(...make());
    refresh(element);
  });
}

/** After the pointer has used a control, Space and the arrows should reach the player, and not that control. @param {HTMLElement} control */
function returnKeys(control) {
  const player = control.closest(".cpl-player, .cpl-playground");
  if (player instanceof HTMLElement) player.focus({ preventScroll: true });
  else control.blur();
}

/** @param {Child} text @param {() => void} act @param {Attributes} [attributes] */
export function button(text, act, attributes = {}) {
  const onclick = (/** @type {MouseEvent} */ event) => {
    if (event.detail) returnKeys(element);
    act();
  };
  const element = el("button", { type: "button", onclick, ...attributes }, text);
  return element;
}

/** @param {() => boolean} checked @param {(isOn: boolean) => void} act @param {Attributes} attributes */
export function checkbox(checked, act, attributes) {
  const element = el("input", { type: "checkbox", checked, ...attributes });
  element.onclick = (event) => void (event.detail && returnKeys(element));
  element.onchange = () => act(element.checked);
  return element;
}

/**
 * @param {string} label @param {Record<string, string> | string[][]} options Values and their texts. @param {(value: string) => void} act
 * @param {Attributes} [attributes] @param {Child} [placeholder] What it reads while its value is "".
 */
export function dropdown(label, options, act, attributes = {}, placeholder = "") {
  const pairs = Array.isArray(options) ? options : Object.entries(options);
  const listed = pairs.map(([value, text]) => el("option", { value }, text));
  if (placeholder) listed.unshift(el("option", { value: "", hidden: true, disabled: true }, placeholder));
  const element = el("select", { "aria-label": label, ...attributes }, ...listed);
  let byKey = false;
  element.onkeydown = (event) => void (byKey = event.key.startsWith("Arrow"));
  element.onpointerdown = () => void (byKey = false);
  element.onchange = () => {
    if (!byKey) returnKeys(element);
    act(element.value);
  };
  return element;
}

/** @param {string} label @param {number[]} range Least, most and any step. @param {(value: number) => void} act @param {Attributes} [attributes] */
export function slider(label, [min, max, step], act, attributes) {
  const element = el("input", { type: "range", "aria-label": label, min, max, step: step || "any", ...attributes });
  element.oninput = () => act(element.valueAsNumber);
  element.onclick = () => returnKeys(element);
  return element;
}

/**
 * Says that it is loading, and then gives the element to `show`. A failure is named, with a button to try again.
 * @template Value @param {HTMLElement} element @param {() => Promise<Value>} load @param {(value: Value) => void} show
 */
export async function loadInto(element, load, show) {
  element.replaceChildren(el("p", { role: "status" }, "Loading…"));
  try {
    const value = await load();
    element.replaceChildren();
    if (element.isConnected) show(value);
  } catch (error) {
    const [reason, again] = [error instanceof Error ? error.message : "", () => loadInto(element, load, show)];
    element.replaceChildren(el("p", { class: "cpl", role: "alert" }, reason, " ", button("Try again", again)));
  }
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
