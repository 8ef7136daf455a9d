// What the benchmarks share: timing, scratch folders, the command, and seeded data.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const here = (name) => fileURLToPath(new URL(name, import.meta.url));

export async function secondsOf(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export const median = (numbers) => numbers.toSorted((left, right) => left - right)[numbers.length >> 1];
export const rounded = (number) => Number(number.toPrecision(3));

export async function inScratch(work) {
  const folder = mkdtempSync(join(tmpdir(), 'sumstone-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const REPORT_MEMORY = "data:text/javascript,import{writeSync}from'node:fs';import{isMainThread}from'node:worker_threads';" +
  "if(isMainThread)process.on('exit',()=>writeSync(3,String(process.resourceUsage().maxRSS)))";

/** Runs Node to its end. Gives its time and peak memory, and its output unless `keepsOutput` is false. */
export function runNode(args, { keepsOutput = true } = {}) {
  const start = performance.now();
  const stdio = ['ignore', keepsOutput ? 'pipe' : 'ignore', 'pipe', 'pipe'];
  const { status, output } = spawnSync(process.execPath, ['--import', REPORT_MEMORY, ...args], { encoding: 'utf8', stdio });
  assert.equal(status, 0, output[2]);
  return { seconds: (performance.now() - start) / 1000, peakMegabytes: Math.round(Number(output[3]) / 1024), stdout: output[1] };
}

export const runCommand = (args, options) => runNode([here('../dist/cli.js'), ...args], options);

/** The path of @duckdb/node-api, in the project or in the folder that SUMSTONE_PEERS names. Undefined if it is in neither. */
export function findDuckDb() {
  try {
    return createRequire(import.meta.url).resolve('@duckdb/node-api', { paths: [here('..'), process.env.SUMSTONE_PEERS ?? here('..')] });
  } catch (error) {
    if (error.code !== 'MODULE_NOT_FOUND') throw error;
    return undefined;
  }
}

/** Numbers from 0 up to 1, the same for the same seed. */
export function seededRandom(seed) {
  return () => {
    seed = (seed + 0x9e3779b9) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** Mostly small, and now and then huge, as counts are. */
export const skewedCount = (random) => Math.min(1e9, Math.floor(1 / (1 - random()) ** 1.5));

/** `lineOf` gives a line without its end, or undefined to leave it out. */
export function writeLines(path, count, lineOf) {
  writeFileSync(path, '');
  for (let first = 0; first < count; first += 100_000) {
    let text = '';
    for (let index = first; index < Math.min(count, first + 100_000); index++) {
      const line = lineOf(index);
      if (line !== undefined) text += `${line}\n`;
    }
    appendFileSync(path, text);
  }
  return path;
}

/** Keys that look like paths, in order by their number. */
export const pageKey = (number) => `/articles/${String(number).padStart(9, '0')}-${(Math.imul(number, 0x9e3779b1) >>> 0).toString(36)}`;
