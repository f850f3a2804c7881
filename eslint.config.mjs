import { createRequire } from "node:module";

// `./run lint` installs the linters under build/.
const require = createRequire(new URL("build/lint/", import.meta.url));
const globals = require("globals");

export default [
  { ignores: ["build/"] },
  require("@eslint/js").configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-eval": "error" } },
  { files: ["admin/page/**", "examples/**", "screenshots/**"], languageOptions: { globals: globals.browser } },
  { files: ["*.mjs", "tests/**", "examples/*/test/**", "workspace/**"], languageOptions: { globals: globals.node } },
  // thimble-browser appends a call to this file's function.
  {
    files: ["screenshots/describe_value.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-unused-vars": ["error", { vars: "local" }], "no-redeclare": ["error", { builtinGlobals: false }] },
  },
];
