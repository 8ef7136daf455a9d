import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { startNode, Workspace } from '../cli/helpers.js';

t.jobs = 2;

const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

t.test('the demo loads, repeats, reads and compacts, and leaves nothing', async (t) => {
  const { folder } = new Workspace();
  const { status, stdout } = await startNode([example('demo.js')], { cwd: folder, env: { ...process.env, TMPDIR: folder } }).done;
  t.equal(status, 0);
  t.match(stdout, /2027-01-03: a repeat[^]*\/home on 2027-01-03: 52000\n[^]*\/home in all: 371000\n[^]*\/home in all: 321000\n$/);
  t.match(stdout, /before: (\d+) views; runs: 7, pending increments: 140021\n {2}after: +\1 views; runs: 1, pending increments: 0\n/);
  t.strictSame(readdirSync(folder), []);
});

t.test('the server counts hits while a nightly load goes in', async (t) => {
  const space = new Workspace({ 'out/part-00000': '/home\t1000\n/docs\t500\n' });
  const { child, done } = startNode([example('server.js'), space.path('s'), '0']);
  t.teardown(() => child.kill('SIGKILL'));
  const [address] = /http:\S+/.exec(await once(child.stdout, 'data'));
  const ask = async (path, method) => (await fetch(address + path, { method })).json();
  let [hits, isLoading] = [0, true];
  const loading = space.json('load s pages out --id night --column day:2000-01-01').finally(() => (isLoading = false));
  for (; isLoading; hits++) await ask('/hit?page=/home', 'POST');
  t.match(await loading, { applied: true, total: 1500 });
  t.strictSame(await ask('/total?page=/home'), { total: 1000 + hits });
  t.strictSame(await ask('/top?n=2&to=2000'), [{ row: '/home', value: 1000 }, { row: '/docs', value: 500 }]);
  for (const [path, status] of [['/total', 400], ['/top?n=many', 400], ['/hit', 404]]) t.equal((await fetch(address + path)).status, status, path);
  child.kill('SIGTERM');
  t.match(await done, { status: 0, stderr: /^$/ });
  t.equal(await space.out('sum s pages /home'), `${1000 + hits}\n`);
});
