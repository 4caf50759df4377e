// Builds the viewer's bundles, which are committed so that users need no Node.js. --check only says if they are fresh.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { build } from "esbuild";

const [SOURCE, BUNDLE] = ["cpl_core/viewer/source", "cpl_core/viewer/bundle"];
const ENTRIES = {
  "streamlit-player.js": "hosts/streamlit-player.js",
  "streamlit-sandbox.js": "sandbox/sandbox.js",
  "streamlit-lesson.js": "lesson/bar.js",
  "page.js": "hosts/page.js",
};

const { outputFiles } = await build({
  entryPoints: Object.entries(ENTRIES).map(([name, path]) => ({ in: `${SOURCE}/${path}`, out: name.split(".")[0] })),
  outdir: BUNDLE,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  write: false,
});

if (process.argv.includes("--check")) {
  const stored = new Map(readdirSync(BUNDLE).map((name) => [name, readFileSync(`${BUNDLE}/${name}`, "utf8")]));
  const isFresh = outputFiles.every(({ path, text }) => stored.get(basename(path)) === text);
  if (!isFresh || stored.size !== outputFiles.length) {
    console.error("The viewer's bundle does not match its source. Run: make bundle");
    process.exit(1);
  }
} else {
  for (const { path, contents } of outputFiles) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, contents);
  }
}
