import js from "@eslint/js";

export default [{ ignores: ["seqmark"] }, js.configs.recommended];
