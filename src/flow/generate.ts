// Seeded test data for scale runs: web events with skewed keys, awkward records, and totals that are known.
import { checkOptions, expecting, isBoolean, isWholeNumber } from '../base/options.js';
import { ExactSum, type Integer } from '../cell/amount.js';
import { isOneOf } from './checks.js';
import { LINE_FORMATS, lineWriter, type LineFormat } from './step/lines.js';

export interface GenerateOptions {
  events?: number;
  seed?: number;
  /** How many different pages there may be. */
  pages?: number;
  days?: number;
  /** 0 draws pages evenly, 1 is about Zipf's law, and more is steeper. */
  skew?: number;
  /** Whether one event in a hundred has an awkward key or value. */
  edgeCases?: boolean;
  format?: LineFormat;
}

export interface Tally {
  count: number;
  bytes: Integer;
}

export interface KnownTotals extends Tally {
  byDay: Record<string, Tally>;
  byStatus: Record<string, Tally>;
  byCountry: Record<string, Tally>;
}

const FIELDS = ['time', 'page', 'country', 'device', 'status', 'bytes'];
const SECTIONS = ['blog', 'docs', 'shop', 'help'];
const COUNTRIES = ['US', 'IN', 'DE', 'BR', 'JP', 'GB', 'FR', 'NG', 'CA', 'KR', 'MX', 'ID'];
const DEVICES = ['mobile', 'desktop', 'tablet'];
const STATUSES = [200, 304, 404, 500];
const FIRST_DAY_MILLISECONDS = Date.UTC(2027, 0, 1);
const DAY_SECONDS = 86_400;
const EDGE_CASE_PERIOD = 100;
const CHUNK_CHARACTERS = 1 << 18;

const AWKWARD_PAGES = ['', ' /padded ', '/a,b', '/say "hi"', '/back\\slash', '/größe/日本語', '/😀', '/\uff5e', '007', `/${'long'.repeat(500)}`];
/** TSV has no way to write these. */
const PAGES_WITH_BREAKS = ['/tab\there', '/line\nbreak', '/return\r\nbreak'];
const AWKWARD_BYTES = [0, -1, null, Number.MAX_SAFE_INTEGER, 2n ** 53n + 1n, -(2n ** 53n)];

const CHECKS = {
  events: isWholeNumber(0),
  seed: isWholeNumber(0, 2 ** 32 - 1),
  pages: isWholeNumber(1, 2 ** 32),
  days: isWholeNumber(1, 100_000),
  skew: expecting('a number from 0 to 10', (value) => typeof value === 'number' && value >= 0 && value <= 10),
  edgeCases: isBoolean,
  format: isOneOf(LINE_FORMATS),
};

/** Draws from 0 up to 1, by SplitMix32. */
function seededRandom(state: number): () => number {
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** Turns an even draw into a rank below `count` whose chance falls as rank^-skew, by inverting the distribution. */
function rankOf(draw: number, count: number, skew: number): number {
  const rank = skew === 1 ? (count + 1) ** draw : (((count + 1) ** (1 - skew) - 1) * draw + 1) ** (1 / (1 - skew));
  return Math.min(count, Math.floor(rank)) - 1;
}

class Tallies {
  private readonly byKey = new Map<string | number, { count: number; bytes: ExactSum }>();

  add(key: string | number, bytes: Integer | null): void {
    let tally = this.byKey.get(key);
    if (!tally) this.byKey.set(key, (tally = { count: 0, bytes: new ExactSum() }));
    tally.count++;
    tally.bytes.add(bytes ?? 0);
  }

  toObject(): Record<string, Tally> {
    return Object.fromEntries([...this.byKey].map(([key, { count, bytes }]) => [key, { count, bytes: bytes.value }]));
  }
}

/** Yields the text of an event file in chunks, and returns its totals. The same options give the same bytes. */
export function generateEvents(options: GenerateOptions = {}): Generator<string, KnownTotals> {
  checkOptions('generateEvents', options, CHECKS);
  return chunksOf(options);
}

function* chunksOf(options: GenerateOptions): Generator<string, KnownTotals> {
  const { events = 1_000_000, seed = 1, pages = 100_000, days = 7, skew = 1, edgeCases = true, format = 'csv' } = options;
  const random = seededRandom(seed);
  const pick = <Item>(items: readonly Item[]): Item => items[rankOf(random(), items.length, 1)];
  const awkwardPages = format === 'tsv' ? AWKWARD_PAGES : [...AWKWARD_PAGES, ...PAGES_WITH_BREAKS];
  const [byDay, byStatus, byCountry, allBytes] = [new Tallies(), new Tallies(), new Tallies(), new ExactSum()];
  const lines = lineWriter(format, FIELDS);
  let chunk = lines.header;
  let [second, time, day] = [-1, '', ''];
  for (let event = 0; event < events; event++) {
    const now = Math.floor((event / events) * days * DAY_SECONDS);
    if (now !== second) {
      time = `${new Date(FIRST_DAY_MILLISECONDS + now * 1000).toISOString().slice(0, 19)}Z`;
      if (!time.startsWith(day) || day === '') day = time.slice(0, 10);
      second = now;
    }
    const rank = rankOf(random(), pages, skew);
    const edgeCase = edgeCases && event % EDGE_CASE_PERIOD === EDGE_CASE_PERIOD - 1 ? Math.floor(event / EDGE_CASE_PERIOD) : -1;
    const page = edgeCase < 0 ? `/${SECTIONS[rank % SECTIONS.length]}/${rank.toString(36)}` : awkwardPages[edgeCase % awkwardPages.length];
    const bytes = edgeCase < 0 ? Math.floor(100_000 ** random()) : AWKWARD_BYTES[Math.floor(random() * AWKWARD_BYTES.length)];
    const record = { time, page, country: pick(COUNTRIES), device: pick(DEVICES), status: pick(STATUSES), bytes };
    byDay.add(day, bytes);
    byStatus.add(record.status, bytes);
    byCountry.add(record.country, bytes);
    allBytes.add(bytes ?? 0);
    chunk += lines.line(record);
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
  return { count: events, bytes: allBytes.value, byDay: byDay.toObject(), byStatus: byStatus.toObject(), byCountry: byCountry.toObject() };
}
