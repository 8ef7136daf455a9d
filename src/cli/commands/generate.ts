import { createWriteStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { Option } from 'commander';
import { diskError } from '../../base/disk.js';
import { toJson } from '../../export/text.js';
import type { GenerateOptions, KnownTotals } from '../../flow/index.js';
import { defineCommand, type JsonFlag } from '../frame.js';
import { printResult, write } from '../output.js';
import { wholeNumber } from '../parsers.js';
import { countOf } from '../words.js';

async function writeEvents(path: string, options: GenerateOptions): Promise<KnownTotals> {
  const events = (await import('../../flow/generate.js')).generateEvents(options);
  let totals: KnownTotals | undefined;
  const chunks = (function* () {
    totals = yield* events;
  })();
  if (path === '-') for (const chunk of chunks) await write(chunk);
  else await pipeline(chunks, createWriteStream(path, { flags: 'wx' })).catch((error: unknown) => Promise.reject(diskError(error, 'create', path)));
  return totals!;
}

export const generate = defineCommand(
  'generate',
  'write seeded web events with skewed keys, edge cases and known totals, for a scale run',
  'generate events.csv --events 10000000 --totals totals.json',
)
  .argument('[file]', 'a new file, or - for stdout; its fields are time, page, country, device, status and bytes', '-')
  .option('--events <count>', 'how many (default: 1000000)', wholeNumber(0))
  .option('--seed <number>', 'the same seed gives the same bytes (default: 1)', wholeNumber(0))
  .option('--pages <count>', 'how many different pages there may be (default: 100000)', wholeNumber(1))
  .option('--days <count>', 'how many days they span, from 2027-01-01 (default: 7)', wholeNumber(1))
  .option('--skew <exponent>', "0 draws pages evenly, and 1 by Zipf's law (default: 1)", Number)
  .option('--no-edge-cases', 'leave out the one event in a hundred that has an awkward key or value')
  .addOption(new Option('--format <format>', 'by default from the extension, and else csv').choices(['csv', 'tsv', 'jsonl']))
  .option('--totals <file>', 'write the totals as JSON: overall, and by day, status and country')
  .action(async (path: string, { json, totals: totalsPath, ...options }: GenerateOptions & JsonFlag & { totals?: string }) => {
    const format = options.format ?? (/\.(tsv|jsonl)$/.exec(path)?.[1] as GenerateOptions['format']);
    const totals = await writeEvents(path, { ...options, format });
    if (totalsPath) await writeFile(totalsPath, `${toJson(totals)}\n`).catch((error: unknown) => Promise.reject(diskError(error, 'write', totalsPath)));
    if (path !== '-') await printResult({ json }, totals, `Wrote ${countOf(totals.count, 'event')} to ${path}. Their bytes add up to ${totals.bytes}.`);
  });
