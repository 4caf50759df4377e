// The static site. Its address is ?step=NAME, ?page=playground or ?scene=NAME, and after # what is chosen there.
import { div, dropdown, el, loadInto } from "../common/dom.js";
import { Lesson } from "../lesson/lesson.js";
import { Player } from "../player/player.js";
import { gunzip, plotlyLoaded } from "./browser.js";
import { pushStep, showLesson, showPlayground, windowPlayground } from "./teaching.js";
import { addressState, giveWindow, WINDOW_HOST, writeAddress } from "./window.js";

/**
 * As cpl_core/exports/site.py writes it.
 * @type {{steps: import("../lesson/lesson.js").Step[], lessonScenes: Record<string, string>, scenes: {name: string, file: string}[], palettes: Record<number, number[][]>, starts: Record<string, string>}}
 */
const site = JSON.parse(document.getElementById("site")?.textContent ?? "");
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** @type {Map<string, Promise<Uint8Array>>} */
const lessonScenes = new Map();
/** @type {import("../playground/playground.js").Playground | undefined} */
let ground;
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

/** @param {string} file */
async function fetchScene(file) {
  let reason = "Check your connection.";
  try {
    const answer = await fetch(file);
    if (answer.ok) return await gunzip(await answer.blob());
    reason = `The server answers ${answer.status}.`;
  } catch {
    if (location.protocol === "file:") reason = "Open this folder through a web server, such as: python -m http.server";
  }
  throw new Error(`These runs could not be loaded. ${reason}`);
}

/** One that failed is fetched again. @param {string} name */
function lessonScene(name) {
  const scene = lessonScenes.get(name) ?? fetchScene(site.lessonScenes[name]);
  lessonScenes.set(name, scene);
  scene.catch(() => lessonScenes.delete(name));
  return scene;
}

/** Its recorded runs are fetched at once, so that it then needs no network. @param {AbortSignal} signal */
function openLesson(signal) {
  const playground = (/** @type {string} */ setup) => `?page=playground#${setup}`;
  const host = { ...WINDOW_HOST, palettes: site.palettes, scene: lessonScene, playground, onMove: pushStep };
  const lesson = new Lesson(site.steps, host);
  main.replaceChildren(lesson.root);
  showLesson(lesson, signal);
  Object.keys(site.lessonScenes).forEach(lessonScene);
}

/** @param {string | null} name @param {AbortSignal} signal */
function showScene(name, signal) {
  const scene = site.scenes.find((listed) => listed.name === name);
  const names = site.scenes.map((listed) => [listed.name, listed.name]);
  const chooser = dropdown("Runs", names, (chosen) => go(`?${new URLSearchParams({ scene: chosen })}`));
  chooser.value = scene?.name ?? "";
  const holder = el("div", {}, scene ? "" : el("p", {}, `This site has no scene “${name}”. Choose one above.`));
  main.replaceChildren(div("cpl cpl-bar cpl-chooser", el("label", { class: "cpl-control" }, "Runs ", chooser)), holder);
  const play = (/** @type {Uint8Array} */ bytes) => {
    const host = { ...WINDOW_HOST, plotly: loadPlotly, state: addressState(), onState: writeAddress };
    const player = new Player(holder, bytes, host);
    giveWindow(holder, player, signal);
    signal.addEventListener("abort", () => player.destroy());
  };
  if (scene) loadInto(holder, () => fetchScene(scene.file), play);
}

function route() {
  const query = new URLSearchParams(location.search);
  const start = Object.hasOwn(site.starts, query.get("page") ?? "") ? site.starts[query.get("page") ?? ""] : undefined;
  const page = query.has("scene") ? "runs" : start === undefined ? "learn" : "playground";
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  for (const link of document.querySelectorAll("header a")) link.ariaCurrent = link.id === page ? "page" : null;
  if (page === "runs") showScene(query.get("scene"), signal);
  else if (page === "learn") openLesson(signal);
  else {
    main.replaceChildren((ground ??= windowPlayground(main, site.palettes)).frame);
    showPlayground(ground, start ?? "", signal);
  }
}

// Links within the site load nothing again.
document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || !link.getAttribute("href")?.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.search + link.hash);
});
window.addEventListener("popstate", route);
route();
