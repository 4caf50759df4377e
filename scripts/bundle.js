// Builds the viewer's bundles, which are committed so that users need no Node.js. --check only says if they are fresh.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { build } from "esbuild";

const [SOURCE, BUNDLE] = ["cpl_core/viewer/source", "cpl_core/viewer/bundle"];
const NOTICE = "/* Generated from cpl_core/viewer/source by make bundle. */";
const SCRIPTS = [
  "streamlit-player",
  "streamlit-shell",
  "streamlit-state",
  "streamlit-sample",
  "streamlit-playground",
  "streamlit-lesson",
  "page",
  "notebook",
  "notebook-playground",
  "site",
  "plotly",
];
const SHEETS = ["streamlit", "page", "notebook", "site"];

const { outputFiles } = await build({
  entryPoints: [...SCRIPTS.map((name) => `${name}.js`), ...SHEETS.map((name) => `${name}.css`)].map(
    (name) => `${SOURCE}/hosts/${name}`,
  ),
  outdir: BUNDLE,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  // Its own line also tells Streamlit that this is no file's name.
  banner: { js: NOTICE, css: NOTICE },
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
