// The tables, families and key parts that a query's text names.
import { StoreError } from '../base/errors.js';
import { listNames } from '../store/known.js';
import type { TableInfo } from '../store/stats.js';

const TOKEN = /--.*|\/\*[^]*?(?:\*\/|$)|'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*"|`[^`]*(?:``[^`]*)*`|\[[^\]]*\]|[\w$\x80-\uffff]+|\S/g;

/** SQLite takes ASCII letters in either case, and no others. */
function folded(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

function unquoted(token: string): string {
  return /^['"`]/.test(token) ? token.slice(1, -1).replaceAll(token[0] + token[0], token[0]) : token.replace(/^\[([^]*)\]$/, '$1');
}

export class QueryNames {
  private readonly tokens: string[];
  private readonly words: Set<string>;

  constructor(text: string) {
    this.tokens = (text.match(TOKEN) ?? []).filter((token) => !/^(--|\/\*)/.test(token));
    this.words = new Set(this.tokens.map(unquoted));
  }

  get isExplain(): boolean {
    return folded(this.tokens[0] ?? '') === 'explain';
  }

  /** The highest N of any `partN`. */
  get partCount(): number {
    return [...this.words].reduce((most, word) => Math.max(most, Number(/^part(\d+)$/i.exec(word)?.[1] ?? 0)), 0);
  }

  /** Those that the query may read. Of tables whose names differ only in case, it gets the one that it spells exactly. */
  tablesAmong(tables: TableInfo[]): TableInfo[] {
    const words = new Set([...this.words].map(folded));
    const named = tables.filter(({ name }) => words.has(folded(name)));
    return named.filter((table) => {
      const alike = named.filter(({ name }) => folded(name) === folded(table.name));
      if (alike.length === 1) return true;
      if (alike.filter(({ name }) => this.words.has(name)).length === 1) return this.words.has(table.name);
      throw new StoreError('BAD_QUERY', `SQL cannot tell the tables ${listNames(alike)} apart. Name one of them in a query, spelled exactly.`);
    });
  }

  /** Throws if `family = 'x'` or `family IN ('x', 'y')` names one that none of the tables has. */
  checkFamilies(tables: TableInfo[]): void {
    // One character for each token, so that a match's index is the token's.
    const shape = this.tokens.map((token) => SHAPES.get(folded(token)) ?? (token.startsWith("'") ? 's' : /^[=(),|]$/.test(token) ? token : '?')).join('');
    const known = tables.flatMap(({ families }) => families);
    for (const { 0: match, index } of shape.matchAll(/f(?:==?s(?![|c])|i\(s(?:,s)*\))/g)) {
      const names = this.tokens.slice(index, index + match.length).filter((token) => token.startsWith("'")).map(unquoted);
      const unknown = names.find((name) => !known.some((family) => family.name === name));
      if (unknown !== undefined) throw new StoreError('NOT_FOUND', `There is no family ${JSON.stringify(unknown)} in ${listNames(tables)}, only ${listNames(known)}.`);
    }
  }
}

const SHAPES = new Map([['family', 'f'], ['"family"', 'f'], ['in', 'i'], ['collate', 'c']]);
