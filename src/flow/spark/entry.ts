// The entry of the program that Spark runs. It is bundled with the flow module before each run.
export { serveSparkTask } from './executor.js';
