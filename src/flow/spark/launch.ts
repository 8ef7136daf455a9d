// Finds spark-sql and runs a script in it.
import { accessSync, constants } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { StoreError } from '../../base/errors.js';
import { runCommand, type CommandOptions } from '../engine/command.js';

const INSTALL_SPARK = 'Install Spark (for example with "conda install -c conda-forge pyspark" or "pip install pyspark"), ' +
  'and set SPARK_HOME or put spark-sql on the PATH. Or use --engine local.';
const INSTALL_JAVA = 'Install Java 17 or later (for example with "apt install openjdk-17-jre-headless"), and set JAVA_HOME or put java on the PATH.';

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Looks in SPARK_HOME, then on the PATH. */
export function findSpark(): string {
  const { SPARK_HOME: home, PATH: path = '' } = process.env;
  const folders = home ? [join(home, 'bin')] : path.split(delimiter).filter(Boolean);
  const found = folders.map((folder) => join(folder, 'spark-sql')).find(isProgram);
  if (found) return found;
  const problem = home ? `SPARK_HOME is ${home}, which has no bin/spark-sql.` : 'spark-sql is not on the PATH, and SPARK_HOME is not set.';
  throw new StoreError('MISSING_DEPENDENCY', `The Spark engine cannot start: ${problem} ${INSTALL_SPARK}`);
}

/** Returns undefined on success, and otherwise what Spark said. No shell is involved, so properties stay text. */
export async function runScript(program: string, scriptPath: string, properties: Map<string, string>, options: CommandOptions): Promise<string | undefined> {
  const args = [...[...properties].flatMap(([key, value]) => ['--conf', `${key}=${value}`]), '-f', scriptPath];
  // Executors on this machine then find the Node that runs the driver.
  const env = { ...process.env, PATH: [dirname(process.execPath), process.env.PATH].join(delimiter) };
  const failure = await runCommand(program, args, { ...options, env });
  // Java is not looked for beforehand, since Spark's own configuration may say where it is.
  if (failure && /JAVA_HOME is not set|bin\/java: No such file|UnsupportedClassVersionError/.test(failure)) {
    throw new StoreError('MISSING_DEPENDENCY', `Spark found no Java that it can use. ${INSTALL_JAVA} Spark ${failure}`);
  }
  return failure;
}
