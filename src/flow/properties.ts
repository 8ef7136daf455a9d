// Settings of a flow as text, in layers. Operations read them, and those named spark.* go down to Spark.
import { readFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { diskError } from '../base/disk.js';
import { StoreError } from '../base/errors.js';
import { describe, expecting, parseByteSize } from '../base/options.js';

export type PropertyValues = Readonly<Record<string, string | number | boolean>> | ReadonlyMap<string, string | number | boolean>;

/** From none to all: a step is planned in when its level is not past the property's. */
export const ASSERTION_LEVELS = ['none', 'valid', 'strict'] as const;
export const DEBUG_LEVELS = ['none', 'default', 'verbose'] as const;

/** A worker's heap and garbage come to about this much beside its part of the budget, so the budget also bounds their number. */
const BYTES_A_WORKER = 96 << 20;
const MAX_TASKS = 10_000;
const ENVIRONMENT_PREFIX = 'SUMSTONE_CONF_';

type Reader<Value> = (text: string, key: string) => Value;

function refuse(key: string, what: string, text: string): never {
  throw new RangeError(`The property ${key} must be ${what}, not ${describe(text)}.`);
}

const count = (most: number): Reader<number> => (text, key) =>
  /^\d+$/.test(text) && Number(text) <= most ? Number(text) : refuse(key, `a whole number from 0 to ${most}`, text);

const oneOf = <Choice extends string>(choices: readonly Choice[]): Reader<Choice> => (text, key) =>
  choices.find((choice) => choice === text.toLowerCase()) ?? refuse(key, `one of ${choices.join(', ')}`, text);

const size = (least: number): Reader<number> => (text, key) => {
  const bytes = parseByteSize(text);
  return bytes >= least ? bytes : refuse(key, `a size such as 512m or 2g, of at least ${least >> 10}k`, text);
};

/** The engine's own properties, each named sumstone.NAME, with its default. */
const OWN = {
  workers: { read: count(256), standard: undefined },
  reducers: { read: count(MAX_TASKS), standard: undefined },
  memory: { read: size(1 << 20), standard: '384m' },
  split: { read: size(1 << 10), standard: '128m' },
  assertions: { read: oneOf(ASSERTION_LEVELS), standard: 'strict' },
  debug: { read: oneOf(DEBUG_LEVELS), standard: 'verbose' },
  tmp: { read: (text: string): string => resolve(text), standard: undefined },
  node: { read: (text: string): string => text, standard: 'node' },
} as const;

type OwnName = keyof typeof OWN;
type Setting<Name extends OwnName> = ReturnType<(typeof OWN)[Name]['read']> | Extract<(typeof OWN)[Name]['standard'], undefined>;

const OWN_NAMES = Object.keys(OWN) as OwnName[];

export const isProperties = expecting('an object or Map of strings, numbers and booleans', (value) =>
  typeof value === 'object' && value !== null && !Array.isArray(value) &&
  entriesOf(value as PropertyValues).every(([, item]) => ['string', 'number', 'boolean'].includes(typeof item)));

export function entriesOf(values: PropertyValues = {}): [string, string | number | boolean][] {
  return values instanceof Map ? [...values] : Object.entries(values);
}

export class Properties {
  private readonly values = new Map<string, string>();

  /** A later layer wins over an earlier one. */
  constructor(...layers: (PropertyValues | undefined)[]) {
    for (const name of OWN_NAMES) if (OWN[name].standard !== undefined) this.values.set(`sumstone.${name}`, OWN[name].standard);
    for (const [key, value] of layers.flatMap((layer) => entriesOf(layer))) this.values.set(key, String(value));
    for (const key of this.values.keys()) {
      if (key.startsWith('sumstone.')) this.setting(ownName(key));
    }
  }

  get(key: string): string | undefined;
  get(key: string, fallback: string): string;
  get(key: string, fallback?: string): string | undefined {
    return this.values.get(key) ?? fallback;
  }

  /** Throws if the property is set to anything but a number. */
  number(key: string, fallback: number): number {
    const text = this.values.get(key);
    if (text === undefined) return fallback;
    return text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : refuse(key, 'a number', text);
  }

  toMap(): Map<string, string> {
    return new Map(this.values);
  }

  /** @internal */
  setting<Name extends OwnName>(name: Name): Setting<Name> {
    const text = this.values.get(`sumstone.${name}`);
    return (text === undefined ? undefined : OWN[name].read(text, `sumstone.${name}`)) as Setting<Name>;
  }

  /** @internal How many tasks this machine runs side by side. */
  get slots(): number {
    return Math.max(1, this.setting('workers') ?? Math.min(availableParallelism(), Math.floor(this.setting('memory') / BYTES_A_WORKER)));
  }

  /** @internal */
  get temporaryFolder(): string {
    return this.setting('tmp') ?? tmpdir();
  }
}

function ownName(key: string): OwnName {
  const name = OWN_NAMES.find((known) => key === `sumstone.${known}`);
  if (name) return name;
  throw new TypeError(`There is no property ${describe(key)}. Sumstone's are: ${OWN_NAMES.map((known) => `sumstone.${known}`).join(', ')}.`);
}

/** SUMSTONE_MEMORY sets sumstone.memory, and SUMSTONE_CONF_spark_master sets spark.master. */
export function environmentLayer(): Map<string, string> {
  const layer = new Map<string, string>();
  for (const [variable, value] of Object.entries(process.env)) {
    if (!value) continue;
    const name = OWN_NAMES.find((known) => variable === `SUMSTONE_${known.toUpperCase()}`);
    if (name) layer.set(`sumstone.${name}`, value);
    else if (variable.startsWith(ENVIRONMENT_PREFIX)) layer.set(variable.slice(ENVIRONMENT_PREFIX.length).replaceAll('_', '.'), value);
  }
  return layer;
}

function readText(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw diskError(error, 'read', path);
  }
}

/** Reads lines of `key=value`, or of `key value` as in spark-defaults.conf. A line that starts with # is a comment. */
export function fileLayer(path: string): Map<string, string> {
  const layer = new Map<string, string>();
  for (const [index, line] of readText(path).split('\n').map((text) => text.trim()).entries()) {
    if (line === '' || line.startsWith('#')) continue;
    const match = /^([^\s=]+)(?:\s*=\s*|\s+)(.*)$/s.exec(line);
    if (!match) throw new StoreError('BAD_INPUT', `${path}:${index + 1}: ${describe(line)} has no value. Write key=value.`);
    layer.set(match[1], match[2]);
  }
  return layer;
}
