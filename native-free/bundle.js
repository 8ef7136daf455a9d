// Builds dist/native-free.js: one file that imports nothing but Node's own modules, and so runs under --no-addons.
import { build } from 'esbuild';

export function bundleNativeFree(sharedOptions) {
  return build({
    ...sharedOptions,
    entryPoints: ['native-free/entry.ts'],
    outfile: 'dist/native-free.js',
    // The empty relative URL is the bundle itself, under whatever name it is copied to.
    define: { WORKER_ENTRY: '""' },
  });
}
