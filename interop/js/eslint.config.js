import js from "@eslint/js";

// tsc reports undefined names, and it knows Node's globals.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
