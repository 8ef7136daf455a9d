// What a run did, step by step.
import { escapeControls } from '../export/text.js';
import type { StepInfo } from './plan/plan.js';

export interface TaskCounts {
  recordsIn: number;
  /** Records and cells that left for a shuffle or a sink. */
  recordsOut: number;
  spilledBytes: number;
}

export interface StepReport extends StepInfo, TaskCounts {
  tasks: number;
  milliseconds: number;
  /** The records of the busiest task over those of the average one. 1 is even. */
  skew: number;
}

export interface RunReport {
  name: string;
  engine: 'local' | 'spark';
  /** The steps that ran. There are none when the ledger shows that every input was counted before. */
  steps: StepReport[];
  /** The number of the step that took longest. */
  bottleneck: number | undefined;
  milliseconds: number;
}

export function summarize(step: StepInfo, tasks: readonly TaskCounts[], milliseconds: number): StepReport {
  const sum = (name: keyof TaskCounts): number => tasks.reduce((total, task) => total + task[name], 0);
  const recordsIn = sum('recordsIn');
  const most = tasks.reduce((largest, task) => Math.max(largest, task.recordsIn), 0);
  const skew = recordsIn === 0 ? 1 : (most * tasks.length) / recordsIn;
  return { ...step, tasks: tasks.length, recordsIn, recordsOut: sum('recordsOut'), spilledBytes: sum('spilledBytes'), milliseconds, skew };
}

export function bottleneckOf(steps: readonly StepReport[]): number | undefined {
  return steps.toSorted((left, right) => right.milliseconds - left.milliseconds)[0]?.number;
}

const HEADINGS = ['step', 'tasks', 'records in', 'records out', 'seconds', 'spilled MB', 'skew'];

/** Without Intl, whose start takes longer than a small flow. */
const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

function cellsOf(step: StepReport): string[] {
  return [
    `${step.number} ${escapeControls(step.name)}`, grouped(step.tasks), grouped(step.recordsIn), grouped(step.recordsOut),
    (step.milliseconds / 1000).toFixed(2), (step.spilledBytes / 1e6).toFixed(1), step.skew.toFixed(2),
  ];
}

/** One step's figures as a line, for when it has just ended. */
export function formatStep(step: StepReport): string {
  const [name, , recordsIn, recordsOut, seconds, spilled, skew] = cellsOf(step);
  return `step ${name}: ${recordsIn} in, ${recordsOut} out, ${seconds} s, ${spilled} MB spilled, skew ${skew}`;
}

/** The report as a table for people. */
export function formatReport({ steps, bottleneck }: Pick<RunReport, 'steps' | 'bottleneck'>): string {
  if (steps.length === 0) return '';
  const rows = [HEADINGS, ...steps.map(cellsOf)];
  const widths = HEADINGS.map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  return rows.map((row, index) => {
    const cells = row.map((cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column])));
    return `${cells.join('  ')}${steps[index - 1]?.number === bottleneck && index > 0 ? '  <- bottleneck' : ''}\n`;
  }).join('');
}
