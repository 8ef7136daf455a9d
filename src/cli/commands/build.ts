import { build as buildFiles, type InputOptions } from '../../index.js';
import { defineCommand, type JsonFlag, runJob, type WriterFlags } from '../frame.js';
import { addMappingOptions, addMemoryOption, addRecordOptions, INPUTS, inputOptionsOf } from '../load-options.js';
import { exact, printResult } from '../output.js';
import { remarksOn, showCounts } from '../receipt.js';
import { countOf } from '../words.js';

export const build = defineCommand('build', 'write store files with no store at hand, for load to take as they are', 'build prepared out/2027-01-02', 'load stats pages prepared --id 2027-01-02')
  .argument('<out>', 'a new or empty folder')
  .argument(...INPUTS)
  .action(async (folder: string, inputs: string[], flags: InputOptions & WriterFlags & JsonFlag) => {
    const receipt = await runJob((job) => buildFiles(folder, inputs, { ...inputOptionsOf(flags), memoryBytes: flags.memory, ...job }));
    const headline = `Built ${countOf(receipt.files.length, 'file')} in ${folder}: ${showCounts(receipt)}.`;
    await printResult(flags, { ...receipt, total: exact(receipt.total) }, headline, ...remarksOn(receipt));
  });

for (const addOptions of [addMappingOptions, addRecordOptions, addMemoryOption]) addOptions(build);
