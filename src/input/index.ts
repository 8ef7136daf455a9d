// Input: from paths to cells, or to batches of records.
//
//   findInputs -> planInput   -> readInput, whose task calls readCells
//              -> planRecords -> readInput, whose task calls readRecords and may use CellMappers of its own
export { CellMapper, type CellRecipe } from './cell-mapper.js';
export { weightOfInput } from './divide.js';
export { readInput, threadsForInput, type ReadOptions, type ReadSummary } from './driver.js';
export { findInputs, nameOf, refuseIfChanged, STANDARD_INPUT, type InputFile } from './find.js';
export { measuresOf, type Measures } from './measures.js';
export { fieldList, FORMATS, INPUT_CHECKS, RECORD_CHECKS, type Field, type Format, type InputOptions, type RecordOptions } from './options.js';
export { WHOLE_LINES, type Part, type RecordPlan } from './part.js';
export { givenMapping, planInput, planRecords, recipeOf, type InputPlan, type Mapping, type Measure, type RecordRequest } from './plan.js';
export { cellAt, previewInput, type PreviewCell } from './preview.js';
export { FieldColumn, MAX_BATCH_RECORDS, NULL_TEXT, RecordBatch } from './record-batch.js';
export { readCells, readRecords, type RecordVisitor, type Share } from './share.js';
export { closeInputs } from './streams.js';
