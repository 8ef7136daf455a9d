// The first records of a JSON file, and the names of their properties.
import { looseName } from '../names.js';
import { NULL_TEXT, RecordBatch } from '../record-batch.js';
import type { Head, Survey, SurveyHints } from '../survey.js';
import { OPEN_ARRAY } from './json-values.js';
import type { JsonScanner } from './json.js';
import { SAMPLE_RECORDS, samplePart, scanHead } from './sample.js';
import { scannerFor } from './scan.js';
import { SPACE } from './text-window.js';

export function missingNames({ names = [] }: Survey, wantedNames: string[]): string[] {
  const known = new Set(names.map(looseName));
  return wantedNames.filter((name) => !known.has(looseName(name)));
}

export function sampleJson(start: Survey, head: Head, { wantedNames, maxBad }: SurveyHints): Survey {
  const isArray = start.dialect.format === 'json' && head.bytes.subarray(start.start).find((byte) => byte > SPACE) === OPEN_ARRAY;
  const survey: Survey = { ...start, dialect: { ...start.dialect, format: isArray ? 'json' : 'jsonl' } };
  const sample = readMembers(survey, head, maxBad, SAMPLE_RECORDS);
  // Writers leave out nulls, so a property may first come far down.
  const comesLater = missingNames(sample, wantedNames).some((name) => head.bytes.includes(JSON.stringify(name)));
  return comesLater ? readMembers(survey, head, maxBad, Infinity, wantedNames) : sample;
}

function readMembers(survey: Survey, head: Head, maxBad: number, mostRecords: number, wantedNames: string[] = []): Survey {
  const batch = new RecordBatch(samplePart(survey.dialect, 0), 1);
  const scanner = scannerFor(batch) as JsonScanner;
  const samples: { members: Map<string, string>; line: number }[] = [];
  const laterNames = new Set<string>();
  const members = new Map<string, string>();
  let records = 0;
  scanner.onMember = (name, text) => {
    if (records < SAMPLE_RECORDS) members.set(name, text);
    else if (wantedNames.includes(name)) laterNames.add(name);
  };
  for (const steps = scanHead(survey, head, batch, scanner, maxBad); !steps.next().done; ) {
    if (batch.count > 0 && records++ < SAMPLE_RECORDS) samples.push({ members: new Map(members), line: batch.lineOf(0) });
    members.clear();
    if (records >= mostRecords || (laterNames.size > 0 && missingNames({ ...survey, names: [...laterNames] }, wantedNames).length === 0)) break;
  }
  // The fullest record gives the order, which positions go by.
  const fullestFirst = samples.toSorted((left, right) => right.members.size - left.members.size);
  const names = [...new Set([...fullestFirst.flatMap((sample) => [...sample.members.keys()]), ...laterNames])];
  const fieldsOf = (sample: Map<string, string>): string[] => names.map((name) => sample.get(name) ?? NULL_TEXT);
  return { ...survey, names, records: samples.map((sample) => ({ fields: fieldsOf(sample.members), line: sample.line, end: 0, endLine: 0 })) };
}
