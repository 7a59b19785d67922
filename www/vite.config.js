// One build makes the widget and the app, so they share their chunks. The output is flat, and refers to its own files
// by relative paths, so it works from any folder of any host.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vite";

const here = (path) => join(import.meta.dirname, path);

/** A static host sends no policy, so the page carries its own. */
const policy = {
  name: "content-security-policy",
  transformIndexHtml: () => [
    { tag: "meta", attrs: { "http-equiv": "Content-Security-Policy", content: readFileSync(here("content-security-policy.txt"), "utf8").trim() } },
  ],
};

export default defineConfig({
  root: here("."),
  base: "./",
  logLevel: "warn",
  plugins: [policy],
  resolve: { alias: { "#engine": here("../build/browser/kerf.js"), "#wasm": here("../build/browser") } },
  worker: { format: "es" },
  build: {
    target: ["chrome123", "firefox128", "safari17.5"],
    assetsDir: "",
    assetsInlineLimit: 0,
    modulePreload: false,
    license: { fileName: "third-party-licences.md" },
    rolldownOptions: {
      input: { app: here("index.html"), kerf: here("src/kerf.ts") },
      preserveEntrySignatures: "exports-only",
      output: { entryFileNames: ({ name }) => (name === "kerf" ? "kerf.js" : "[name]-[hash].js") },
    },
  },
});
