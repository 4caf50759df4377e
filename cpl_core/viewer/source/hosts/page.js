// The player in an exported HTML file.
import { Player } from "../player/player.js";
import { readScene } from "../player/scene.js";

const packedScene = Uint8Array.from(atob(document.getElementById("scene")?.textContent ?? ""), (letter) =>
  letter.charCodeAt(0),
);
const unpackedScene = new Response(new Blob([packedScene]).stream().pipeThrough(new DecompressionStream("gzip")));
new Player(readScene(new Uint8Array(await unpackedScene.arrayBuffer()))).attach(
  document.querySelector("main") ?? document.body,
);
