// A flow that runs again under its id is a repeat only if nothing that it reads has changed.
import { writeFileSync } from 'node:fs';
import t from 'tap';
import { fileSource, LocalConnector, memorySource, pipe, tableSink } from '../../dist/flow.js';
import { folderFor } from './helpers.js';

const OTHER_COUNTERS = { code: 'LOAD_CONFLICT', message: /other counters/ };
const FILES = { 'a.csv': 'key,other,time\nx,p,2027-01-01\ny,q,2027-01-02\n', 'names.csv': 'key,name\nx,ann\n' };

const keysOf = (at, from = 'key') => fileSource(at('a.csv'), { fields: { key: { type: 'string', from } } });

function run(at, sources, tail, properties) {
  return new LocalConnector({ properties }).connect(sources, { [tail.name]: tableSink(at('store'), 't', { row: 'key', count: true }) }, [tail]).run({ id: 'd1' });
}

t.test('records from memory', async (t) => {
  const at = folderFor(t, FILES);
  const runWith = (key) => run(at, { file: keysOf(at), memory: memorySource([{ key }]) }, pipe('file').merge(pipe('memory')));
  await runWith('x');
  t.match(await runWith('x'), { receipt: { applied: false } });
  await t.rejects(runWith('y'), OTHER_COUNTERS);
});

t.test('a lookup', async (t) => {
  const at = folderFor(t, FILES);
  const names = fileSource(at('names.csv'), { fields: { key: 'string', name: 'string' }, lookup: true });
  const join = () => run(at, { file: keysOf(at), names }, pipe('file').coGroup(pipe('names'), { on: ['key'] }));
  await join();
  t.match(await join(), { receipt: { applied: false }, steps: { length: 0 } });
  writeFileSync(at('names.csv'), 'key,name\nx,ann\ny,bo\n');
  await t.rejects(join(), OTHER_COUNTERS);
});

t.test('a property, or the field that a source reads', async (t) => {
  const at = folderFor(t, FILES);
  const tail = pipe('file').filter(({ key }, { properties }) => key !== properties.get('skip'));
  await run(at, { file: keysOf(at) }, tail, { skip: 'x' });
  t.match(await run(at, { file: keysOf(at) }, tail, { skip: 'x', 'sumstone.memory': '64m' }), { receipt: { applied: false }, steps: { length: 0 } });
  await t.rejects(run(at, { file: keysOf(at) }, tail, { skip: 'y' }), OTHER_COUNTERS);
  await t.rejects(run(at, { file: keysOf(at, 'other') }, tail, { skip: 'x' }), OTHER_COUNTERS);
});

t.test('a roll-up with one more projection, or with the default zone spelled out', async (t) => {
  const at = folderFor(t, FILES);
  const rollUp = (by, more) => new LocalConnector().rollup(at('store'), at('a.csv'), { by, count: true, header: true, ...more }).run();
  await rollUp({ keys: ['time:day'] });
  t.match(await rollUp({ keys: ['time:day'] }, { zone: 'UTC' }), { receipt: { applied: false } });
  await t.rejects(rollUp({ keys: ['time:day'], others: ['other'] }), { code: 'LOAD_CONFLICT', message: /not for table "others".*leave the other tables out/ });
  t.match(await rollUp({ others: ['other'] }), { receipt: { applied: true, cells: 2 } });
});
