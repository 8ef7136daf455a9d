// Figures and names in sentences.
import { toJson } from '../export/text.js';

/** "1 cell", "12,000 cells". */
export function countOf(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;
}

export function showBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}B`;
}

export function quoted(name: string): string {
  return toJson(name);
}
