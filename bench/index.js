// `npm run bench` runs the main benchmarks, `npm run bench -- all` every one, and `npm run bench -- NAME [OPTION...]` one.
import { spawnSync } from 'node:child_process';
import { here } from './support.js';
import { workloadFolder } from './workload.js';

const MAIN = ['compare', 'files', 'serving', 'queries'];
const ALL = [...MAIN, 'growth', 'shapes', 'formats', 'rollup'];

const [name, ...options] = process.argv.slice(2);
if (name !== undefined && name !== 'all' && !ALL.includes(name)) throw new Error(`The benchmarks are: ${ALL.join(', ')}.`);
for (const benchmark of { main: MAIN, all: ALL }[name ?? 'main'] ?? [name]) {
  console.log(`\n== ${benchmark}`);
  const { status } = spawnSync(process.execPath, [here(`${benchmark}.js`), ...(benchmark === 'queries' ? [workloadFolder({})] : []), ...options], { stdio: 'inherit' });
  if (status !== 0) process.exit(1);
}
