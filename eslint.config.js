import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

export default defineConfig([
  { ignores: ["edge/js/types"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-eval": "error", "no-implied-eval": "error" } },
  // What ships under edge/ runs in browsers. The rest, and every test, runs in Node.
  { files: ["edge/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["edge/**"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["**/*.test.js"], languageOptions: { globals: globals.nodeBuiltin } },
]);
