// Connectors plan a flow for a platform. The same pipes and taps go to either.
import { basename } from 'node:path';
import { checkOptions, describe, expecting, isString } from '../base/options.js';
import { INPUT_CHECKS } from '../input/index.js';
import { isStrings } from './checks.js';
import type { Engine } from './engine/engine.js';
import { LocalEngine } from './engine/local.js';
import { Flow } from './flow.js';
import { bundleForThreads, callFactory, realPathOf } from './module.js';
import { checkDefinition, FLOW_CHECKS, Plan, type FlowDefinition, type FlowOptions } from './plan/plan.js';
import { environmentLayer, fileLayer, isProperties, Properties, type PropertyValues } from './properties.js';
import { rollupDefinition, type RollupOptions } from './rollup/spec.js';
import { isStore, pathOfStore, type StoreReference } from './sinks.js';
import { isPaths } from './sources.js';
import { SparkEngine } from './spark/engine.js';
import type { Recipe } from './step/job.js';

export interface ConnectorOptions {
  /** A file of properties, as with --conf. */
  conf?: string;
  properties?: PropertyValues;
  /** Properties that win over a flow's own, as with -D. */
  overrides?: PropertyValues;
  /** Side files, which operations find by their base names. */
  files?: readonly string[];
}

const isProjections = expecting("an object of tables and their key fields, such as { pages: ['page', 'time:day'] }", (value) =>
  value instanceof Object && !Array.isArray(value) && (value instanceof Map ? value.size : Object.keys(value).length) > 0);

export abstract class Connector {
  /** The layers beneath a flow's own. */
  private readonly layers: (PropertyValues | undefined)[];
  private readonly overrides: PropertyValues | undefined;
  private readonly sideFiles = new Map<string, string>();

  constructor(options: ConnectorOptions = {}) {
    checkOptions('A connector', options, { conf: isString, properties: isProperties, overrides: isProperties, files: isStrings });
    this.layers = [environmentLayer(), options.conf === undefined ? undefined : fileLayer(options.conf), options.properties];
    this.overrides = options.overrides;
    for (const path of options.files ?? []) {
      if (this.sideFiles.has(basename(path))) throw new TypeError(`Two side files are named ${describe(basename(path))}.`);
      this.sideFiles.set(basename(path), realPathOf(path));
    }
  }

  /** Plans a flow, and throws if its pipes and taps do not fit together. Its functions run on the calling thread. */
  connect(sources: FlowDefinition['sources'], sinks: FlowDefinition['sinks'], tails: FlowDefinition['tails'], options: FlowOptions = {}): Flow {
    checkOptions('connect', options, FLOW_CHECKS);
    const definition = { sources, sinks, tails, ...options };
    checkDefinition(definition);
    return this.plan(definition, undefined);
  }

  /** Plans the flow of a JavaScript or TypeScript module, which is bundled so that workers or executors can run it. */
  async connectModule(module: string | URL, context: { store?: StoreReference; inputs?: readonly string[] } = {}): Promise<Flow> {
    expecting('a path or a file URL', (value) => typeof value === 'string' || value instanceof URL)(module, 'The module of a flow');
    checkOptions('connectModule', context, { store: isStore, inputs: isStrings });
    const { store = '', inputs = [] } = context;
    const path = realPathOf(module);
    const url = await bundleForThreads(path);
    const properties = new Properties(...this.layers, this.overrides);
    const definition = await callFactory(() => import(url), path, { store: pathOfStore(store), inputs: [...inputs], properties });
    const recipe = { kind: 'module', path, storePath: pathOfStore(store), inputs: [...inputs], properties: properties.toMap() } as const;
    return this.plan({ ...definition, name: definition.name ?? basename(path) }, recipe, url, store);
  }

  /** Plans what `sumstone rollup` does: several projections of the input, in one pass and one load. */
  rollup(store: StoreReference, inputs: string | readonly string[], options: RollupOptions): Flow {
    isStore(store, 'The first argument of rollup');
    isPaths(inputs, 'The input of rollup');
    const { row: isKey, ...checks } = INPUT_CHECKS;
    checkOptions('rollup', options, { by: isProjections, zone: isString, ...checks });
    isProjections(options.by, 'by');
    for (const [table, row] of options.by instanceof Map ? options.by : Object.entries(options.by)) isKey(row, `The key of ${describe(table)}`);
    const paths = [inputs].flat();
    const recipe: Recipe = { kind: 'rollup', storePath: pathOfStore(store), inputs: paths, options: structuredClone(options) };
    return this.plan(rollupDefinition(store, paths, options), recipe);
  }

  /** @internal */
  protected abstract engineFor(recipe: Recipe | undefined, moduleUrl: string | undefined): Engine;

  private plan(definition: FlowDefinition, recipe: Recipe | undefined, moduleUrl?: string, store?: StoreReference): Flow {
    const plan = new Plan(definition, new Properties(...this.layers, definition.properties, this.overrides));
    return new Flow({ plan, recipe, engine: this.engineFor(recipe, moduleUrl), sideFiles: this.sideFiles, store });
  }
}

/** Runs flows on this machine. */
export class LocalConnector extends Connector {
  /** @internal */
  protected engineFor(recipe: Recipe | undefined, moduleUrl: string | undefined): Engine {
    return new LocalEngine(recipe !== undefined, moduleUrl);
  }
}

/** Runs flows on Apache Spark. The property spark.master says where. */
export class SparkConnector extends Connector {
  /** @internal */
  protected engineFor(recipe: Recipe | undefined): Engine {
    if (recipe) return new SparkEngine();
    throw new TypeError("Spark's executors need the flow's code. Export the flow from a module, and use connectModule in place of connect.");
  }
}
