// Flow modules. Functions cannot travel to another thread or machine, so each of those gets the module and builds the flow anew.
import { realpathSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { BuildOptions, Plugin } from 'esbuild';
import { diskError } from '../base/disk.js';
import { StoreError } from '../base/errors.js';
import { describe } from '../base/options.js';
import { checkDefinition, type FlowDefinition } from './plan/plan.js';
import type { Properties } from './properties.js';

export interface ModuleContext {
  /** The store's path, for table sinks and sources. */
  store: string;
  inputs: string[];
  /** Every layer but the flow's own. */
  properties: Properties;
}

/** The default export of a flow module. It runs in the driver and in every task, and must give the same flow each time. */
export type FlowFactory = (context: ModuleContext) => FlowDefinition | Promise<FlowDefinition>;

/** Gives a flow module's function its types. */
export function defineFlow(factory: FlowFactory): FlowFactory {
  return factory;
}

export type ModuleImport = () => Promise<{ default?: unknown }>;

/** Names the module in what its code threw. Misuse stays misuse, and a StoreError names its place already. */
function moduleFailure(error: unknown, path: string, when: string): Error {
  if (error instanceof StoreError) return error;
  const failed = `The module ${path} failed ${when}`;
  const Misuse = [TypeError, RangeError].find((kind) => error instanceof kind);
  if (Misuse) return Object.assign(new Misuse(`${failed}: ${(error as Error).message}`, { cause: error }), { stack: (error as Error).stack });
  const reason = error instanceof Error ? String(error) : describe(error);
  return new StoreError('FLOW_FAILED', `${failed}: ${reason.replace(/\.$/, '')}. Nothing was loaded.`, { cause: error });
}

export async function callFactory(importModule: ModuleImport, path: string, context: ModuleContext): Promise<FlowDefinition> {
  const attempt = <Result>(when: string, work: () => Result | Promise<Result>): Promise<Result> =>
    Promise.resolve().then(work).catch((error: unknown) => Promise.reject(moduleFailure(error, path, when)));
  const { default: factory } = await attempt('as it was imported', importModule);
  if (typeof factory !== 'function') {
    throw new TypeError(`The default export of ${path} must be a function that returns { sources, sinks, tails }, not ${describe(factory)}.`);
  }
  const definition = await attempt('to build its flow', () => (factory as FlowFactory)(context));
  checkDefinition(definition);
  return definition;
}

/** The built files that stand beside this one. */
const builtFile = (name: string): URL => new URL(`./${name}.js`, import.meta.url);

/** The module must share this copy of the package, whose classes the planner knows. It need not have one installed. */
function ownPackage(isExternal: boolean): Plugin {
  return {
    name: 'sumstone',
    setup(build) {
      build.onResolve({ filter: /^sumstone(\/(flow|sql))?$/ }, ({ path }) => {
        const url = builtFile(path.split('/')[1] ?? 'index');
        return isExternal ? { path: url.href, external: true } : { path: fileURLToPath(url) };
      });
    },
  };
}

async function bundle(modulePath: string | undefined, options: BuildOptions): Promise<string> {
  const { build } = await import('esbuild');
  const url = JSON.stringify(modulePath ? pathToFileURL(modulePath) : import.meta.url);
  // CommonJS packages call require for Node's own modules, and an ES module has none.
  const banner = { js: `import { createRequire as makeRequire$ } from 'node:module'; const require = makeRequire$(${url});` };
  try {
    const common = { bundle: true, write: false, format: 'esm', platform: 'node', target: 'node20', keepNames: true, logLevel: 'silent' } as const;
    return (await build({ ...common, banner, define: { 'import.meta.url': url }, ...options })).outputFiles![0].text;
  } catch (error) {
    if (!('errors' in (error as Error))) {
      const advice = "Flows are bundled by esbuild, whose program is an optional package. Install Sumstone without npm's --omit=optional.";
      throw new StoreError('MISSING_DEPENDENCY', `${(error as Error).message.split('\n')[0]} ${advice}`, { cause: error });
    }
    const reason = (error as Error).message.replace(/^Build failed.*\n/, '');
    throw new StoreError('BAD_INPUT', `Cannot bundle ${modulePath ?? 'the flow'}:\n${reason}`, { cause: error });
  }
}

export function realPathOf(path: string | URL): string {
  try {
    return realpathSync(path);
  } catch (error) {
    throw diskError(error, 'read', String(path));
  }
}

/** The module with its imports, as a URL that any thread can import. No file is left to remove. */
export async function bundleForThreads(path: string): Promise<string> {
  const code = await bundle(path, { entryPoints: [path], plugins: [ownPackage(true)] });
  return `data:text/javascript;base64,${Buffer.from(`${code}\n//# sourceURL=${pathToFileURL(path)}.bundle`).toString('base64')}`;
}

/** One file that needs only Node: the task's program, and the flow's module if it has one. */
export function bundleForSpark(path: string | undefined): Promise<string> {
  const program = JSON.stringify(fileURLToPath(builtFile('spark-task')));
  const contents = `import { serveSparkTask } from ${program};\nawait serveSparkTask(${path ? `() => import(${JSON.stringify(path)})` : ''});`;
  // Only the driver uses these two.
  const external = ['esbuild', 'better-sqlite3'];
  return bundle(path, { stdin: { contents, resolveDir: process.cwd() }, plugins: [ownPackage(false)], external });
}
