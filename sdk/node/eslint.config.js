import js from "@eslint/js";

// Node's globals are those of the process that runs eslint.
const globals = Object.fromEntries(Object.getOwnPropertyNames(globalThis).map((name) => [name, "readonly"]));

export default [
  { ignores: ["**/types/"] },
  js.configs.recommended,
  { languageOptions: { globals } },
  { files: ["packaging/npm/*.js"], languageOptions: { sourceType: "commonjs" } },
];
