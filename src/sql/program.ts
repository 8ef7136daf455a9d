// better-sqlite3 does not tell a virtual table which columns a query reads, but the query's compiled program does.
import { StoreError } from '../base/errors.js';
import { type Database, quoteName } from './driver.js';
import { PARAMETERS } from './virtual-table.js';

interface Instruction {
  opcode: string;
  p1: number;
  p2: number;
  p3: number;
  p4: string | null;
}

function programOf(database: Database, text: string, parameters: unknown[]): Instruction[] {
  return database.prepare<unknown[], Instruction>(`EXPLAIN ${text}`).safeIntegers(false).all(...parameters);
}

/** The visible columns that the query reads of these tables, by index. Throws if it would not heed one of their arguments. */
export function usedColumnsOf(database: Database, text: string, parameters: unknown[], tables: string[]): Set<number> {
  const opened = (program: Instruction[]): Instruction[] => program.filter(({ opcode }) => opcode === 'VOpen');
  const handles = new Set(tables.flatMap((name) => opened(programOf(database, `SELECT 1 FROM ${quoteName(name)}`, [])).map(({ p4 }) => p4)));
  const program = programOf(database, text, parameters);
  const cursors = new Set(opened(program).filter(({ p4 }) => handles.has(p4)).map(({ p1 }) => p1));
  /** For each cursor, a bit for each argument that it is given. */
  const givenBits = new Map<number, number>();
  const used = new Set<number>();
  program.forEach(({ opcode, p1: cursor, p2: column, p3: register }, index) => {
    if (!cursors.has(cursor)) return;
    if (opcode === 'VFilter') givenBits.set(cursor, program.findLast((each, at) => at < index && each.opcode === 'Integer' && each.p2 === register)?.p1 ?? 0);
    // SQLite merges the branches of an OR by rowid, and ours only count the rows of one scan.
    if (opcode === 'Rowid' && program[index + 1].opcode === 'RowSetTest') throw misplacedArgument();
    if (opcode !== 'VColumn') return;
    if (column >= PARAMETERS.length) used.add(column - PARAMETERS.length);
    else if (!((givenBits.get(cursor) ?? 0) & (1 << column))) throw misplacedArgument();
  });
  return used;
}

function misplacedArgument(): StoreError {
  return new StoreError('BAD_QUERY', 'An argument such as scan_prefix can only be set, with = or IN, and joined to other conditions by AND. For several scans use UNION ALL.');
}
