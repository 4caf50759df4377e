// Finding samples by their text. What is found becomes the selection, so links and exports carry it.
import { el, live } from "../../common/dom.js";

/** @import {Store} from "../store.js" @import {Scene} from "../scene.js" */

/** Without letter case and accents. @param {string} text */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** The keys of the samples whose text holds every word. @param {Scene} scene @param {string} query */
function matches({ sampleSets }, query) {
  const words = plain(query).split(/\s+/).filter(Boolean);
  const holds = (/** @type {string} */ text) => words.length > 0 && words.every((word) => text.includes(word));
  return sampleSets.flatMap(({ blocks, keys }) =>
    blocks.flatMap((block) => block.cells).flatMap((cells, index) => (holds(plain(cells[0])) ? [keys[index]] : [])),
  );
}

/** @param {Store} store */
export function makeSearch(store) {
  const element = el("input", { type: "search", class: "cpl-search", placeholder: "Search", "aria-label": "Search" });
  let found = store.state.lasso;
  element.oninput = () => {
    found = new Set(matches(store.scene, element.value));
    store.change({ lasso: found, tab: "selection" });
  };
  return live(element, () => {
    // A lasso, or Escape, takes the search's place.
    if (store.state.lasso !== found) [found, element.value] = [store.state.lasso, ""];
    element.ariaInvalid = String(Boolean(element.value.trim()) && !found.size);
  });
}
