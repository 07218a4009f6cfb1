import { defineConfig } from 'vite';

export default defineConfig({
  // The console also works under the path of PAYHOOK_PUBLIC_URL.
  base: './',
  input: ['index.html', 'docs.html'],
  build: {
    // The client needs AbortSignal.any, which is newer than Vite's default target.
    target: ['chrome116', 'edge116', 'firefox124', 'safari17.4'],
    outDir: '../../dist/console',
    emptyOutDir: true,
    license: { fileName: 'licenses.txt' },
  },
});
