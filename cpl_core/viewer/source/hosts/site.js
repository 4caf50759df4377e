// The static site. Its address is ?step=3, ?page=sandbox or ?scene=NAME, and then the player's state.
import { dropdown, el } from "../common/dom.js";
import { makeLessonBar } from "../lesson/bar.js";
import { mount } from "../player/mount.js";
import { Sandbox } from "../sandbox/sandbox.js";
import { gunzip, plotlyLoaded } from "./browser.js";
import { addressState, fillWindow, giveWindow, present, WINDOW_HOST, writeAddress } from "./window.js";

/**
 * As cpl_core/exports/site.py writes it. Each step's words are a template in the page.
 * @type {{steps: {title: string, file: string | null}[], scenes: {name: string, file: string}[], palettes: Record<number, number[][]>}}
 */
const site = JSON.parse(document.getElementById("site")?.textContent ?? "");
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const bar = makeLessonBar(
  site.steps.map((step) => step.title),
  (step) => go(`?step=${step}`),
  present,
);
/** @type {Sandbox | undefined} */
let sandbox;
let leaving = new AbortController();

function loadPlotly() {
  if (!document.getElementById("plotly"))
    document.head.append(el("script", { id: "plotly", type: "module", src: "plotly.js" }));
  return plotlyLoaded();
}

/** @param {string} query */
function go(query) {
  history.pushState(null, "", query);
  route();
}

/** @param {HTMLElement} element @param {string} file @param {AbortSignal} signal */
async function play(element, file, signal) {
  const waiting = element.appendChild(el("p", { role: "status" }, "Loading…"));
  try {
    const response = await fetch(file, { signal });
    if (!response.ok) throw new Error(`the server answers ${response.status}`);
    const scene = await gunzip(await response.blob());
    if (signal.aborted) return;
    waiting.remove();
    const player = mount(element, scene, { ...WINDOW_HOST, plotly: loadPlotly, state: addressState() });
    giveWindow(element, player, signal);
    player.onStateChange(writeAddress);
    signal.addEventListener("abort", player.destroy);
  } catch (error) {
    const advice =
      location.protocol === "file:"
        ? "Open this folder through a web server, such as: python -m http.server"
        : String(error);
    waiting.textContent = `This scene could not be loaded. ${advice}`;
  }
}

/** @param {number} step @param {AbortSignal} signal */
function showStep(step, signal) {
  const template = /** @type {HTMLTemplateElement} */ (document.getElementById(`step-${step}`));
  const [{ file }, body] = [site.steps[step - 1], el("div", { class: "lesson" }, template.content.cloneNode(true))];
  bar.show(step);
  // The bar stays where it is, and so keeps the focus.
  if (bar.element.isConnected) main.lastElementChild?.replaceWith(body);
  else main.replaceChildren(bar.element, body);
  if (file) play(body.appendChild(el("div")), file, signal);
}

/** @param {string | null} name @param {AbortSignal} signal */
function showScene(name, signal) {
  const scene = site.scenes.find((listed) => listed.name === name);
  const names = site.scenes.map((listed) => /** @type {[string, string]} */ ([listed.name, listed.name]));
  const chooser = dropdown("Runs", names, (chosen) => go(`?${new URLSearchParams({ scene: chosen })}`));
  chooser.value = scene?.name ?? "";
  const holder = el("div", {}, ...(scene ? [] : [el("p", {}, `This site has no scene “${name}”. Choose one above.`)]));
  main.replaceChildren(
    el("div", { class: "cpl cpl-bar cpl-chooser" }, el("label", { class: "cpl-control" }, "Runs ", chooser)),
    holder,
  );
  if (scene) play(holder, scene.file, signal);
}

function route() {
  leaving.abort();
  const [{ signal }, query] = [(leaving = new AbortController()), new URLSearchParams(location.search)];
  const page = query.has("scene") ? "runs" : query.get("page") === "sandbox" ? "sandbox" : "learn";
  for (const link of document.querySelectorAll("header a")) link.ariaCurrent = link.id === page ? "page" : null;
  if (page === "runs") showScene(query.get("scene"), signal);
  else if (page === "learn")
    showStep(site.steps[Number(query.get("step")) - 1] ? Number(query.get("step")) : 1, signal);
  else {
    const box = (sandbox ??= new Sandbox(site.palettes, present));
    main.replaceChildren(box.root);
    fillWindow(box.root, () => box.restyle(), signal);
  }
}

for (const link of /** @type {NodeListOf<HTMLAnchorElement>} */ (document.querySelectorAll("header a"))) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.search);
  };
}
document.addEventListener("keydown", bar.pressKey);
window.addEventListener("popstate", route);
route();
