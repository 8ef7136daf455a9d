// Counts live hits and serves totals, while nightly loads go into the same store.
//
//   node examples/server.js stats 8080
//   curl -X POST 'http://127.0.0.1:8080/hit?page=/home'
//   curl 'http://127.0.0.1:8080/total?page=/home&from=2027-01-01'
//   curl 'http://127.0.0.1:8080/top?n=5'
//
// The nightly job needs no option and no restart. The command sorts its input, and hands the commit to this process:
//
//   sumstone load stats pages out/2027-01-02 --id 2027-01-02 --column day:2027-01-02
import { createServer } from 'node:http';
import { open } from 'sumstone';

const MAX_TOP = 1000;
const [path = 'stats', port = '8080'] = process.argv.slice(2);

const store = await open(path, { logger: console });
const pages = store.table('pages');

function pageOf(query) {
  if (!query.has('page')) throw new RangeError('Give ?page=');
  return [query.get('page')];
}

function daysOf(query) {
  return { columns: ['day'], from: query.get('from') ?? undefined, to: query.get('to') ?? undefined };
}

const routes = new Map([
  // It resolves once the hit is durable. Hits that come in together share one fsync.
  ['POST /hit', (query) => pages.increment(pageOf(query), `day:${new Date().toISOString().slice(0, 10)}`).then(() => ({ counted: true }))],
  ['GET /total', (query) => ({ total: pages.sum({ prefix: pageOf(query), ...daysOf(query) }) })],
  ['GET /top', (query) => pages.top(Math.min(Number(query.get('n') ?? 10), MAX_TOP), daysOf(query))],
]);

async function answer({ method, url }) {
  try {
    const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
    const route = routes.get(`${method} ${pathname}`);
    return route ? [200, await route(searchParams)] : [404, { error: `There are: ${[...routes.keys()].join(', ')}.` }];
  } catch (error) {
    if (error instanceof RangeError || error instanceof TypeError) return [400, { error: error.message }];
    console.error(error);
    return [500, { error: 'The store failed.' }];
  }
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request);
  // A total past 2^53 is a bigint, which JSON.stringify refuses.
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body, (_, value) => (typeof value === 'bigint' ? String(value) : value)));
});

server.listen(Number(port), '127.0.0.1', () => console.log(`Listening on http://127.0.0.1:${server.address().port}`));
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => server.close(() => store.close()));
