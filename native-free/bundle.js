// Builds dist/native-free.js: one file that imports nothing but Node's own modules, and so runs under --no-addons.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

/**
 * Within one file, esbuild serves a dynamic import by turning all the constants that it reaches into variables, which
 * V8 cannot fold. That would slow a load by a third, so the project's own dynamic imports are made static here.
 */
const staticImports = {
  name: 'static-imports',
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const imports = [];
      const source = readFileSync(path, 'utf8').replace(/\bimport\(('\.[^']+')\)/g, (_, specifier) => {
        imports.push(`import * as imported${imports.length} from ${specifier};`);
        return `Promise.resolve(imported${imports.length - 1})`;
      });
      return { contents: `${imports.join(' ')}${source}`, loader: 'ts' };
    });
  },
};

export function bundleNativeFree(sharedOptions) {
  return build({
    ...sharedOptions,
    entryPoints: ['native-free/entry.ts'],
    plugins: [staticImports],
    outfile: 'dist/native-free.js',
    // The empty relative URL is the bundle itself, under whatever name it is copied to.
    define: { WORKER_ENTRY: '""' },
  });
}
