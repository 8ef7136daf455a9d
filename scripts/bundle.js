// Builds dist/. Bundling keeps a command's start-up short and lets V8 see constants across modules.
import { chmodSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { bundleNativeFree } from '../native-free/bundle.js';
import { fixBindings } from './fix-bindings.js';
import { noticesFor } from './notices.js';

const shared = { bundle: true, format: 'esm', platform: 'node', target: 'node20', minifySyntax: true, metafile: true, logLevel: 'warning' };

mkdirSync('dist', { recursive: true });
for (const name of readdirSync('dist')) if (name !== 'types') rmSync(`dist/${name}`, { recursive: true });

const entryPoints = {
  index: 'src/index.ts',
  cli: 'src/cli/main.ts',
  flow: 'src/flow/index.ts',
  'spark-task': 'src/flow/spark/entry.ts',
  sql: 'src/sql/index.ts',
  worker: 'src/worker.ts',
  internals: 'src/internals.ts',
};

const main = await build({
  ...shared,
  entryPoints,
  outdir: 'dist',
  splitting: true,
  packages: 'external',
  // Copied in, since ts-node's loader, which tap's users run under, cannot resolve this package's deep exports.
  alias: { 'hyparquet/src': './node_modules/hyparquet/src' },
  define: { WORKER_ENTRY: '"./worker.js"', CORE_TASKS_ENTRY: '"./tasks/core-tasks.js"' },
});
// Node takes about a millisecond to load each file, and every large job waits for its workers to start.
const tasks = await build({ ...shared, entryPoints: ['src/core-tasks.ts'], outdir: 'dist/tasks', splitting: true });
const nativeFree = await bundleNativeFree(shared);
writeFileSync('dist/NOTICES.txt', noticesFor([main, tasks, nativeFree].flatMap(({ metafile }) => Object.keys(metafile.inputs))));
for (const name of readdirSync('dist', { recursive: true })) if (name.endsWith('.js')) fixBindings(`dist/${name}`);
chmodSync('dist/cli.js', 0o755);
