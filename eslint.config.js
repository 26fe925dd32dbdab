import js from "@eslint/js";
import globals from "globals";

// A page finds its modules through an import map, in which a relative path means nothing.
const RELATIVE = { regex: "^\\.", message: "Import it as #web/…" };
const DOM = { regex: "/dom/", message: "Logic must run without a browser." };

export default [
  { ignores: ["*/", "!skactive/", "!tests/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { fetch: "readonly", URLSearchParams: "readonly" } },
    rules: {
      complexity: ["error", { max: 20, variant: "modified" }],
      curly: ["error", "multi-line"],
      eqeqeq: "error",
      "no-multi-assign": "error",
      "no-nested-ternary": "error",
      "no-param-reassign": "error",
      "no-return-assign": ["error", "always"],
      "no-sequences": "error",
      "no-shadow": "error",
      "no-unused-expressions": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["skactive/**/*.js"],
    rules: { "no-restricted-imports": ["error", { patterns: [RELATIVE, DOM] }] },
  },
  {
    // Only these modules may touch the page.
    files: ["**/dom/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-imports": ["error", { patterns: [RELATIVE] }] },
  },
  { files: ["tests/**/*.js"], languageOptions: { globals: globals.node } },
];
