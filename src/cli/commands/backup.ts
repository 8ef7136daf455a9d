import { defineCommand, type JsonFlag, readStore, runJob, STORE } from '../frame.js';
import { printResult } from '../output.js';
import { countOf, showBytes } from '../words.js';

export const backup = defineCommand('backup', 'copy a store as it is at one moment, even while it is written; the copy opens as a store', 'backup stats /mnt/backups/stats')
  .argument(...STORE)
  .argument('<dest>', 'a new or empty folder, or an earlier backup, which then gets only the new files')
  .action((path: string, destination: string, flags: JsonFlag) =>
    readStore(path, async (store) => {
      const receipt = await runJob((job) => store.backup(destination, job));
      await printResult(flags, receipt, `Backed up into ${destination}: copied ${receipt.copiedFiles} of ${countOf(receipt.files, 'file')} (${showBytes(receipt.copiedBytes)}).`);
    }),
  );
