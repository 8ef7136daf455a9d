// Pieces that the messages about input share.
import { StoreError } from '../base/errors.js';
import { MAX_RECORD_BYTES } from '../base/limits.js';

const MOST_SHOWN_CHARACTERS = 60;
const MOST_LISTED = 40;

export const RECORD_TOO_LONG = `the record is longer than the limit of ${MAX_RECORD_BYTES >> 20} MB`;

export function badInput(message: string, cause?: unknown): StoreError {
  return new StoreError('BAD_INPUT', message, cause === undefined ? undefined : { cause });
}

/** Tells a caller which name the input lacks, so that it can add its own advice. */
export class UnknownField extends StoreError {
  readonly field: string;

  constructor(field: string, message: string) {
    super('BAD_INPUT', message);
    this.field = field;
  }
}

/** Users' text in a message: quoted, short, and without control characters. */
export function shown(text: string): string {
  return JSON.stringify(text.length > MOST_SHOWN_CHARACTERS ? `${text.slice(0, MOST_SHOWN_CHARACTERS)}…` : text);
}

export function listed(texts: string[]): string {
  const rest = texts.length - MOST_LISTED;
  return texts.slice(0, MOST_LISTED).map(shown).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
