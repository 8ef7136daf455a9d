// A plan in Graphviz's DOT language: a box around each step, and the fields on each arrow.
import type { Pipe } from '../pipe.js';
import { shuffles, type Plan } from './plan.js';

/** Inside a quoted label Graphviz acts on quotes, backslashes and HTML entities. */
function quoted(text: string): string {
  const escaped = text.replace(/["\\]/g, '\\$&').replaceAll('&', '&amp;').replaceAll('\n', '\\n');
  return `"${escaped.replace(/\p{Cc}/gu, (control) => `\\\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`)}"`;
}

function shapeOf(pipe: Pipe): string {
  if (pipe.kind === 'source' || pipe.kind === 'sink') return 'cylinder';
  return shuffles(pipe) ? 'hexagon' : 'box';
}

export function toDot(plan: Plan): string {
  const id = (pipe: Pipe): string => `n${plan.pipes.indexOf(pipe)}`;
  const lines = [`digraph ${quoted(plan.name)} {`];
  // What follows a merge is fused into several steps. It is drawn in the first, and a table in the step that writes it.
  const home = (pipe: Pipe): unknown => plan.steps.find((step) => step.kind === 'write' && step.pipes.includes(pipe)) ??
    plan.steps.find((step) => step.pipes.includes(pipe));
  for (const step of plan.steps) {
    lines.push(`  subgraph cluster_${step.number} {`, `    label=${quoted(`step ${step.number}: ${step.name}`)};`);
    for (const pipe of step.pipes) if (home(pipe) === step) lines.push(`    ${id(pipe)} [label=${quoted(pipe.label)}, shape=${shapeOf(pipe)}];`);
    lines.push('  }');
  }
  for (const pipe of plan.pipes) {
    for (const input of pipe.inputs) lines.push(`  ${id(input)} -> ${id(pipe)} [label=${quoted(input.fields.join(', '))}];`);
  }
  return `${lines.join('\n')}\n}\n`;
}
