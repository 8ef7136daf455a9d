// The groups of all projections. Adding a record to a group is most of a roll-up's work, so few projections see the records.
import { Groups, type Amounts } from './groups.js';

/** Groups up to this many stay in the processor's cache. */
const FEW_GROUPS = 1 << 15;

const covers = (wide: Groups, narrow: Groups): boolean => narrow.parts.every((part) => wide.parts.includes(part));
const partsOf = (members: readonly Groups[]): number[] => [...new Set(members.flatMap(({ parts }) => parts))];

export class Cube {
  /** Widest first. */
  private readonly groups: Groups[];
  /** Those that no other covers. The rest are summed at the end from a wider one, whose groups are far fewer than the records. */
  private readonly roots: Groups[];
  /** Roots with few groups share one table, keyed by all their parts, for as long as that has few groups too. */
  private joint: { groups: Groups; members: Groups[] } | undefined;
  /** Those that take the records. Undefined before the first. */
  private fed: Groups[] | undefined;

  /** Each key is a list of parts, and the longest come first. */
  constructor(keys: readonly number[][], measureCount: number) {
    this.groups = keys.map((parts) => new Groups(parts, measureCount));
    this.roots = this.groups.filter((narrow, index) => !this.groups.slice(0, index).some((wide) => covers(wide, narrow)));
  }

  get sizeBytes(): number {
    return this.groups.reduce((sum, { sizeBytes }) => sum + sizeBytes, this.joint?.groups.sizeBytes ?? 0);
  }

  /** `columns` has the records' ids for each key part, and `valueCounts` how many ids each part has by now. */
  add(columns: readonly Int32Array[], valueCounts: readonly number[], amounts: Amounts, count: number): void {
    for (const groups of (this.fed ??= this.join(valueCounts))) groups.add(columns, valueCounts, amounts, count);
    if (this.joint && this.joint.groups.count > FEW_GROUPS) this.separate(valueCounts);
  }

  /** Gives the groups of each key. */
  finish(valueCounts: readonly number[]): Groups[] {
    this.separate(valueCounts);
    for (const [index, narrow] of this.groups.entries()) {
      const [smallest] = this.groups.slice(0, index).filter((wide) => covers(wide, narrow)).sort((left, right) => left.count - right.count);
      if (smallest) narrow.add(smallest.keyColumns(), valueCounts, smallest.sums, smallest.count);
    }
    return this.groups;
  }

  private join(valueCounts: readonly number[]): Groups[] {
    const mostGroups = (members: Groups[]): number => partsOf(members).reduce((product, part) => product * valueCounts[part], 1);
    const members: Groups[] = [];
    for (const root of this.roots.toSorted((left, right) => mostGroups([left]) - mostGroups([right]))) {
      if (mostGroups([...members, root]) <= FEW_GROUPS) members.push(root);
    }
    if (members.length < 2) return this.roots;
    this.joint = { groups: new Groups(partsOf(members), members[0].measureCount), members };
    return [this.joint.groups, ...this.roots.filter((root) => !members.includes(root))];
  }

  private separate(valueCounts: readonly number[]): void {
    const { joint } = this;
    this.joint = undefined;
    this.fed = this.roots;
    for (const member of joint?.members ?? []) member.add(joint!.groups.keyColumns(), valueCounts, joint!.groups.sums, joint!.groups.count);
  }
}
