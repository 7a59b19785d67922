import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["build", "target", ".tools", ".wrangler", "www/dist"]),
  js.configs.recommended,
  // Tests hand functions to the browser to run.
  { files: ["**/*.{js,mjs}"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  // Tests match protobuf.
  { files: ["tests/**"], rules: { "no-control-regex": "off" } },
  {
    files: ["www/src/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      // Lit calls a template's listeners with their element as `this`.
      "@typescript-eslint/unbound-method": "off",
    },
  },
);
