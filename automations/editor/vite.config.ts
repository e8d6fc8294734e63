import { defineConfig } from "vite";
import { listTexts } from "./texts.ts";

export default defineConfig({
  plugins: [listTexts()],
  build: {
    outDir: "../static/automations/editor",
    emptyOutDir: true,
    license: { fileName: "LICENSES.md" },
    chunkSizeWarningLimit: 1500,
    rolldownOptions: {
      input: "src/main.tsx",
      // Fixed names and one file, since Django's storage adds the hashes.
      output: { entryFileNames: "editor.js", assetFileNames: "editor[extname]" },
      checks: { moduleLevelDirective: false },
    },
  },
});
