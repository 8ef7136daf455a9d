import { compareBytes, least, sharedLength, Slab } from '../base/bytes.js';

export const PARTITION_COUNT = 256;
/** A bound is cut to this length, so that a set of them has a fixed size. */
const MAX_BOUND_BYTES = 4096;
/** The bounds as bytes: where each starts and the last ends, as 32-bit integers, and then the keys. */
const OFFSETS_BYTES = 4 * (PARTITION_COUNT + 1);
export const MAX_BOUNDS_BYTES = OFFSETS_BYTES + PARTITION_COUNT * MAX_BOUND_BYTES;

/** One branch for each byte, after one for keys that have ended. */
const BRANCHES = 257;
/** A node has its depth, its first and last partition, and where its first bound starts. */
const NODE_WORDS = 4;

/** `keyAt` gives the key at a fraction of the way through a sorted sample. */
export function chooseBounds(keyAt: (fraction: number) => Uint8Array): Uint8Array {
  const keys = Array.from({ length: PARTITION_COUNT }, (_, index) => keyAt((index + 0.5) / PARTITION_COUNT).subarray(0, MAX_BOUND_BYTES));
  const offsets = new Int32Array(PARTITION_COUNT + 1).fill(OFFSETS_BYTES);
  keys.forEach((key, index) => (offsets[index + 1] = offsets[index] + key.length));
  return Buffer.concat([new Uint8Array(offsets.buffer), ...keys]);
}

/**
 * Gives each row key a partition, so that a greater key never has an earlier one. It is a trie over the bounds that
 * branches only where they differ, and stops as soon as one bound is left. So it reads each byte of a key at most
 * once, where a binary search would compare a long common prefix again at every step.
 */
export class Partitioner {
  private readonly bounds: Slab;
  private readonly nodes = new Int32Array(NODE_WORDS * PARTITION_COUNT);
  /** A node's number, or a partition's with its bits flipped. */
  private readonly branches = new Int16Array(BRANCHES * PARTITION_COUNT);
  private nodeCount = 0;
  private readonly root: number;

  constructor(bounds: Uint8Array) {
    this.bounds = Slab.of(bounds);
    this.root = this.addNode(0, PARTITION_COUNT - 1);
  }

  private startOf(bound: number): number {
    return this.bounds.view.getInt32(4 * bound, true);
  }

  private branchOf(bound: number, depth: number): number {
    const at = this.startOf(bound) + depth;
    return at < this.startOf(bound + 1) ? this.bounds.bytes[at] + 1 : 0;
  }

  private addNode(first: number, last: number): number {
    const { view } = this.bounds;
    const [firstLength, lastLength] = [first, last].map((bound) => this.startOf(bound + 1) - this.startOf(bound));
    const depth = sharedLength(view, this.startOf(first), view, this.startOf(last), Math.min(firstLength, lastLength));
    if (depth === lastLength) return ~first;
    const node = this.nodeCount++;
    this.nodes.set([depth, first, last, this.startOf(first)], NODE_WORDS * node);
    for (let branch = 0, next = first; branch < BRANCHES; branch++) {
      const start = next;
      while (next <= last && this.branchOf(next, depth) === branch) next++;
      this.branches[BRANCHES * node + branch] = next > start ? this.addNode(start, next - 1) : ~Math.max(first, next - 1);
    }
    return node;
  }

  find(view: DataView, start: number, end: number): number {
    const { nodes, branches, bounds: { view: own } } = this;
    let node = this.root;
    for (let matched = 0; node >= 0; ) {
      const at = node * NODE_WORDS;
      const depth = nodes[at];
      const branchAt = (start + depth) | 0;
      if (depth > matched) {
        const order = compareBytes(view, start + matched, least(end, branchAt), own, nodes[at | 3] + matched, nodes[at | 3] + depth);
        if (order !== 0) return nodes[at | (order < 0 ? 1 : 2)];
      }
      node = branches[(Math.imul(node, BRANCHES) + (branchAt < end ? view.getUint8(branchAt) + 1 : 0)) | 0];
      matched = (depth + 1) | 0;
    }
    return ~node;
  }
}
