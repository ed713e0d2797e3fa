// tools/setup keeps ESLint's packages outside the tree.
import { createRequire } from "node:module";
import { homedir } from "node:os";

const cache = process.env.XDG_CACHE_HOME || `${homedir()}/.cache`;
const load = createRequire(`${cache}/weir/eslint/`);
const globals = load("globals");

export default [
  load("@eslint/js").configs.recommended,
  { files: ["src/console/pages/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["*.mjs", "src/cli/templates/**/*.js"], languageOptions: { globals: globals.node } },
  { files: ["src/cli/templates/**/sdk.js"], languageOptions: { globals: { host: "readonly" } } },
];
