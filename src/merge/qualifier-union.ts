// Gives the qualifiers of all the runs in a merge one set of ranks, so that a row's columns meet in slots by number.
import { compareBytes, Slab } from '../base/bytes.js';
import { identityOrder } from '../base/sort-slices.js';
import { Qualifiers } from '../cell/qualifiers.js';

interface Union {
  left: Qualifiers;
  right: Qualifiers;
  all: Qualifiers;
  /** The rank in `all` of each rank in `left`, and likewise in `right`. */
  leftRanks: Int32Array;
  rightRanks: Int32Array;
}

/** Every scan of a family unites the same few dictionaries, so the last union of each small one is remembered. */
const remembered = new WeakMap<Qualifiers, Union>();
const MAX_REMEMBERED_QUALIFIERS = 1024;

function uniteOrRecall(left: Qualifiers, right: Qualifiers): Union {
  const known = remembered.get(left);
  if (known?.right === right) return known;
  const union = unite(left, right);
  if (union.all.count <= MAX_REMEMBERED_QUALIFIERS) remembered.set(left, union);
  return union;
}

function unite(left: Qualifiers, right: Qualifiers): Union {
  const slab = new Slab(left.sizeBytes + right.sizeBytes);
  const offsets = new Int32Array(left.count + right.count + 1);
  const leftRanks = new Int32Array(left.count);
  const rightRanks = new Int32Array(right.count);
  let count = 0;
  for (let onLeft = 0, onRight = 0; onLeft < left.count || onRight < right.count; count++) {
    const order = onLeft === left.count ? 1 : onRight === right.count ? -1
      : compareBytes(left.slab.view, left.offsets[onLeft], left.offsets[onLeft + 1], right.slab.view, right.offsets[onRight], right.offsets[onRight + 1]);
    if (order <= 0) slab.append(left.slab.view, left.offsets[onLeft], left.offsets[onLeft + 1]);
    else slab.append(right.slab.view, right.offsets[onRight], right.offsets[onRight + 1]);
    if (order <= 0) leftRanks[onLeft++] = count;
    if (order >= 0) rightRanks[onRight++] = count;
    offsets[count + 1] = slab.length;
  }
  return { left, right, all: new Qualifiers(slab, offsets, count), leftRanks, rightRanks };
}

export interface UnionMember {
  qualifiers: Qualifiers;
  /** The rank in the union of each of its own ranks. */
  unionRanks: Int32Array;
}

/** Unites the members pairwise in a tree, so that a change of one costs only the unions above it. */
export class QualifierUnion {
  private readonly unions: (Union | undefined)[] = [];

  /** Sets each member's `unionRanks`, and returns what those refer to. */
  update(members: UnionMember[], join = uniteOrRecall): Qualifiers {
    const all = this.uniteBelow(1, members, join);
    this.handDown(1, undefined, members);
    return all;
  }

  /** `update` for just a stretch of each member's ranks, given by its first and its end. Later ranks come after all of the result's. */
  updateWithin(members: UnionMember[], stretches: [number, number][]): Qualifiers {
    const narrowed = members.map(({ qualifiers, unionRanks }, index) => ({ qualifiers: qualifiers.slice(...stretches[index]), unionRanks }));
    const all = this.update(narrowed, unite);
    members.forEach((member, index) => {
      const [first, end] = stretches[index];
      member.unionRanks = new Int32Array(member.qualifiers.count).fill(all.count, end);
      member.unionRanks.set(narrowed[index].unionRanks, first);
    });
    return all;
  }

  private uniteBelow(node: number, members: UnionMember[], join: typeof unite): Qualifiers {
    if (node >= members.length) return members[node - members.length].qualifiers;
    const left = this.uniteBelow(2 * node, members, join);
    const right = this.uniteBelow(2 * node + 1, members, join);
    const known = this.unions[node];
    return (this.unions[node] = known?.left === left && known.right === right ? known : join(left, right)).all;
  }

  /** `ranks` takes the node's ranks to the root's. It is undefined where they are the same. */
  private handDown(node: number, ranks: Int32Array | undefined, members: UnionMember[]): void {
    if (node >= members.length) {
      const member = members[node - members.length];
      member.unionRanks = ranks ?? identityOrder(member.qualifiers.count);
      return;
    }
    const { leftRanks, rightRanks } = this.unions[node]!;
    this.handDown(2 * node, compose(leftRanks, ranks), members);
    this.handDown(2 * node + 1, compose(rightRanks, ranks), members);
  }
}

function compose(inner: Int32Array, outer: Int32Array | undefined): Int32Array {
  if (!outer) return inner;
  if (inner.length === outer.length) return outer;
  const ranks = new Int32Array(inner.length);
  for (let rank = 0; rank < inner.length; rank++) ranks[rank] = outer[inner[rank]];
  return ranks;
}
