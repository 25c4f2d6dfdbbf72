import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["seqmark"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
