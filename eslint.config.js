import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

// These run in browsers. The rest, and every test, runs in Node.
const browser = ["edge/**", "examples/leaderboard/page/**"];

export default defineConfig([
  { ignores: ["edge/js/types"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-eval": "error", "no-implied-eval": "error" } },
  { files: browser, languageOptions: { globals: globals.browser } },
  { ignores: browser, languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["**/*.test.js"], languageOptions: { globals: globals.nodeBuiltin } },
]);
