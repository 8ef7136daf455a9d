import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { open } from '../../dist/index.js';
import { newPath } from '../support/folders.js';

export const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** Starts Node. `done` gives its exit code or signal, and what it printed. */
export function startNode(words, options = {}) {
  // tap gives its loaders to every child, whatever environment is asked for. They take longer than a command does, and catch its signals.
  const child = spawn('env', ['NODE_OPTIONS=', process.execPath, ...words], options);
  child.stdin.on('error', () => undefined);
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (chunk) => (printed[name] += chunk));
  return { child, done: once(child, 'close').then(([status, signal]) => ({ status, signal, ...printed })) };
}

/** A folder to run commands in. Its store is `s`. */
export class Workspace {
  folder = newPath();

  constructor(files = {}) {
    mkdirSync(this.folder);
    this.write(files);
  }

  path(name) {
    return join(this.folder, name);
  }

  write(files) {
    for (const [name, contents] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), contents);
    }
  }

  /** A line is split at its spaces. Words that have spaces go in an array. */
  start(line, nodeOptions = []) {
    return startNode([...nodeOptions, CLI, ...(typeof line === 'string' ? line.split(' ') : line)], { cwd: this.folder });
  }

  run(line, input = '') {
    const { child, done } = this.start(line);
    child.stdin.end(input);
    return done;
  }

  /** What it prints. Throws if it fails. */
  async out(line, input) {
    const { status, stdout, stderr } = await this.run(line, input);
    if (status !== 0) throw new Error(`sumstone ${line} exited with ${status}: ${stderr}`);
    return stdout;
  }

  async json(line, input) {
    return JSON.parse(await this.out(`${line} --json`, input));
  }

  /** Setting up and checking through the library saves a process each time. */
  async withStore(work, options) {
    const store = await open(this.path('s'), options);
    try {
      return await work(store);
    } finally {
      await store.close();
    }
  }

  /** Each row's sum in table `t`. */
  totals() {
    return this.withStore((store) => Object.fromEntries(store.table('t').top(1000).map(({ row, value }) => [row, value])), { readOnly: true });
  }
}

/** Checks a refusal: its exit code, its message, no data and no stack trace. */
export function refused(t, { status, stdout, stderr }, expectedStatus, message) {
  t.match(stderr, message);
  t.strictSame({ status, stdout, hasStack: /^\s+at /m.test(stderr) }, { status: expectedStatus, stdout: '', hasStack: false }, `refused: ${message}`);
}
