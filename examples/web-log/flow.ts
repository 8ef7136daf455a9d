// From a web server's access log to counters by page, day and status, as one load.
//
//   sumstone run stats examples/web-log/flow.ts examples/web-log/access.log
//   sumstone top stats pages
//   sumstone scan stats statuses
//
// Add -D weblog.zone=Europe/Berlin for local days, or --engine spark to run the same flow on Spark.
import { defineFlow, fileSource, pipe, tableSink, timeBucket, type Pipe, type RecordOf } from 'sumstone/flow';

interface Hit {
  page: string;
  day: string;
  status: number;
  bytes: number;
}

/** The common and the combined log format of Apache and nginx start alike. */
const LOG_LINE = /^\S+ \S+ .+? \[([^\]]+)\] "((?:[^"\\]|\\.)*)" (\d{3}) (\d+|-)/;
const ASSET = /\.(css|js|png|jpe?g|svg|ico|woff2?)$/;

export function hitsOf(lines: Pipe<{ line: string }>, zone = 'UTC'): Pipe<Hit> {
  const dayOf = timeBucket('day', zone);
  return lines.filter(({ line }) => line !== '', { name: 'is not blank' }).map(['page', 'day', 'status', 'bytes'], function parse({ line }): Hit {
    const [, time = '', request, status, bytes] = LOG_LINE.exec(line) ?? [];
    const day = dayOf(time);
    if (day === null) throw new Error('this is not a line of an access log');
    // A client that sent no proper request has no path.
    const page = request.split(' ')[1]?.split('?')[0] ?? '-';
    return { page, day, status: Number(status), bytes: bytes === '-' ? 0 : Number(bytes) };
  });
}

export default defineFlow(({ store, inputs, properties }) => {
  const log = fileSource(inputs, { format: 'lines', fields: { line: 'string' } });
  const [pages, days, statuses] = hitsOf(pipe<RecordOf<typeof log>>('log'), properties.get('weblog.zone'))
    .assert(({ status }) => status >= 100 && status < 600, { name: 'status is HTTP', level: 'valid' })
    .split('pages', 'days', 'statuses');
  return {
    name: 'web log',
    sources: { log },
    sinks: {
      pages: tableSink(store, 'pages', { row: 'page', qualifier: 'day', value: 'views', family: 'day' }),
      days: tableSink(store, 'days', { row: 'day', value: ['hits', 'bytes'] }),
      statuses: tableSink(store, 'statuses', { row: 'status', qualifier: 'day', value: 'hits', family: 'day' }),
    },
    tails: [
      pages.filter(({ page, status }) => status < 400 && !ASSET.test(page), { name: 'is a view' }).groupBy(['page', 'day']).count('views'),
      days.groupBy(['day']).sum(['bytes'], { count: 'hits' }),
      statuses.groupBy(['status', 'day']).count('hits'),
    ],
  };
});
