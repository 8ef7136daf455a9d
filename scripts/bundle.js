// Builds dist/. Bundling keeps a command's start-up short and lets V8 see constants across modules.
import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { bundleNativeFree } from '../native-free/bundle.js';
import { fixBindings } from './fix-bindings.js';

const shared = { bundle: true, format: 'esm', platform: 'node', target: 'node20', minifySyntax: true, logLevel: 'warning' };

mkdirSync('dist', { recursive: true });
for (const name of readdirSync('dist')) if (name !== 'types') rmSync(`dist/${name}`, { recursive: true });

const entries = {
  index: 'src/index.ts',
  cli: 'src/cli/main.ts',
  flow: 'src/flow/index.ts',
  'spark-task': 'src/flow/spark/entry.ts',
  sql: 'src/sql/index.ts',
  worker: 'src/worker.ts',
  internals: 'src/internals.ts',
};

await build({
  ...shared,
  entryPoints: Object.fromEntries(Object.entries(entries).filter(([, path]) => existsSync(path))),
  outdir: 'dist',
  splitting: true,
  packages: 'external',
  define: { WORKER_ENTRY: '"./worker.js"' },
});
await bundleNativeFree(shared);
for (const name of readdirSync('dist')) if (name.endsWith('.js')) fixBindings(`dist/${name}`);
if (existsSync('dist/cli.js')) chmodSync('dist/cli.js', 0o755);
