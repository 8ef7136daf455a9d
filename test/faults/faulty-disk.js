// A file system that can fail any one operation, and that knows what a power cut would leave.
//
// Operations go to the real disk, and are mirrored in a tree in which each file and folder has both what it holds and
// what of that has been synced. Nothing is durable but by its own sync: a file's sync does not save its name.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { disk } from '../../dist/internals.js';
import { skipSyncs } from '../support/folders.js';

// Only the tree needs to know what is durable.
skipSyncs();
const real = { ...disk };
const NO_BYTES = Buffer.alloc(0);
/** Far smaller than a disk's, so that small writes tear too. */
const SECTOR_BYTES = 32;

const newFile = (bytes = NO_BYTES) => ({ bytes, syncedBytes: bytes });
/** Each change is a list of [name, node or undefined], and lasts whole or not at all. */
const newFolder = (entries = []) => ({ changes: [entries], syncedCount: 1 });

function entriesOf(changes) {
  return new Map([...new Map(changes.flat())].filter(([, node]) => node));
}

function readTree(folder) {
  const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isSocket());
  return newFolder(entries.map((entry) => [entry.name, entry.isFile() ? newFile(readFileSync(join(folder, entry.name))) : readTree(join(folder, entry.name))]));
}

function copyTree(node, copies = new Map()) {
  if (node && !copies.has(node)) {
    copies.set(node, node.changes ? { ...node, changes: node.changes.map((change) => change.map(([name, child]) => [name, copyTree(child, copies)])) } : { ...node });
  }
  return copies.get(node);
}

/** The tree after a crash, in which `lasts()` decides on each sector and each change of a folder that was not synced. */
export function afterCrash(node, lasts) {
  if (node.changes) {
    const entries = entriesOf(node.changes.filter((_, index) => index < node.syncedCount || lasts()));
    return newFolder([...entries].map(([name, child]) => [name, afterCrash(child, lasts)]));
  }
  if (node.bytes === node.syncedBytes) return newFile(node.bytes);
  const bytes = Buffer.alloc((lasts() ? node.bytes : node.syncedBytes).length);
  for (let at = 0; at < bytes.length; at += SECTOR_BYTES) (lasts() ? node.bytes : node.syncedBytes).subarray(at, at + SECTOR_BYTES).copy(bytes, at);
  return newFile(bytes);
}

export function writeTree(node, path) {
  if (!node.changes) return writeFileSync(path, node.bytes);
  mkdirSync(path);
  for (const [name, child] of entriesOf(node.changes)) writeTree(child, join(path, name));
}

/** Equal for trees with the same names and bytes. */
export function describeTree(node) {
  return node.changes ? `(${[...entriesOf(node.changes)].map(([name, child]) => `${name}=${describeTree(child)}`).sort()})` : node.bytes.latin1Slice();
}

/** Takes over the seam until `release`. All that is done through it must lie within `root`. */
export class FaultyDisk {
  /** Called before each operation with { type, path }. If it returns an error code, the operation fails with that. */
  onOperation = () => undefined;
  /** The open descriptors. */
  opened = new Map();
  #root;
  #tree;
  #syncCount = 0;

  /** The folder must not exist. It is made from the tree, and what was not synced in that still is not. */
  constructor(root, tree = newFolder()) {
    this.#root = root;
    this.#tree = copyTree(tree);
    writeTree(tree, root);
    const pathOf = (descriptor) => this.opened.get(descriptor).path;
    Object.assign(disk, {
      open: (path, flags) => this.#run(flags.startsWith('w') ? 'create' : 'open', path, () => this.#open(path, flags)),
      close: (descriptor) => this.#close(descriptor),
      read: (descriptor, ...rest) => this.#run('read', pathOf(descriptor), () => real.read(descriptor, ...rest)),
      size: (descriptor) => this.#run('size', pathOf(descriptor), () => real.size(descriptor)),
      write: (descriptor, bytes, position) => this.#write(descriptor, bytes, position),
      truncate: (descriptor, length) => this.#run('truncate', pathOf(descriptor), () => this.#truncate(descriptor, length)),
      sync: (descriptor) => this.#sync(descriptor, 'sync', (node) => ({ syncedBytes: node.bytes })),
      syncFolder: (descriptor) => this.#sync(descriptor, 'syncFolder', (node) => ({ syncedCount: node.changes.length })),
      rename: (from, to) => this.#run('rename', to, () => this.#rename(from, to)),
      remove: (path) => this.#remove(path),
      makeFolder: (path) => this.#run('makeFolder', path, () => this.#makeFolder(path)),
      list: (path) => this.#run('list', path, () => real.list(path)),
    });
  }

  static treeOf(folder) {
    return readTree(folder);
  }

  /** The tree as it is now. */
  snapshot() {
    return copyTree(this.#tree);
  }

  release() {
    Object.assign(disk, real);
  }

  #run(type, path, operation) {
    const code = this.onOperation({ type, path: relative(this.#root, path) });
    if (code) throw Object.assign(new Error(`${code}: a fault that the test made, ${type}`), { code });
    return operation();
  }

  #find(path) {
    return path === this.#root ? this.#tree : entriesOf(this.#find(dirname(path))?.changes ?? []).get(basename(path));
  }

  #set(path, node) {
    this.#find(dirname(path))?.changes.push([[basename(path), node]]);
    return node;
  }

  #open(path, flags) {
    const descriptor = real.open(path, flags);
    const node = path.startsWith(this.#root) ? (this.#find(path) ?? this.#set(path, newFile())) : newFolder();
    if (flags.startsWith('w')) node.bytes = NO_BYTES;
    this.opened.set(descriptor, { path, node });
    return descriptor;
  }

  /** A close that fails has still closed. */
  #close(descriptor) {
    const { path } = this.opened.get(descriptor);
    this.opened.delete(descriptor);
    real.close(descriptor);
    this.#run('close', path, () => undefined);
  }

  /** A write that fails has written its first half. */
  #write(descriptor, bytes, position) {
    const { path, node } = this.opened.get(descriptor);
    let count = bytes.length >> 1;
    try {
      return this.#run('write', path, () => (count = bytes.length));
    } finally {
      real.write(descriptor, bytes.subarray(0, count), position);
      node.bytes = Buffer.concat([node.bytes], Math.max(node.bytes.length, position + count));
      node.bytes.set(bytes.subarray(0, count), position);
    }
  }

  #truncate(descriptor, length) {
    const { node } = this.opened.get(descriptor);
    real.truncate(descriptor, length);
    node.bytes = node.bytes.subarray(0, length);
  }

  /** Saves what there was when it began, and only once it ends. Syncs end out of order, to show one that is not waited for. */
  async #sync(descriptor, type, saved) {
    const { path, node } = this.opened.get(descriptor);
    const state = saved(node);
    for (let turns = this.#syncCount++ % 3; turns < 3; turns++) await nextTurn();
    this.#run(type, path, () => Object.assign(node, state, node.changes && { syncedCount: Math.max(node.syncedCount, state.syncedCount) }));
  }

  #rename(from, to) {
    real.rename(from, to);
    const node = this.#find(from);
    if (dirname(from) === dirname(to)) return void this.#find(dirname(to)).changes.push([[basename(from), undefined], [basename(to), node]]);
    this.#set(from, undefined);
    this.#set(to, node);
  }

  async #remove(path) {
    await this.#run('remove', path, () => real.remove(path));
    this.#set(path, undefined);
  }

  #makeFolder(path) {
    const missing = [];
    for (let each = path; !existsSync(each); each = dirname(each)) missing.unshift(each);
    const firstMade = real.makeFolder(path);
    for (const each of missing) this.#set(each, newFolder());
    return firstMade;
  }
}
