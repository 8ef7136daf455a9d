import { isMainThread } from 'node:worker_threads';

const lastInstances = new Map<unknown, object>();

/**
 * V8 forgets a class's shape when its last instance is collected, and throws away all the code that it compiled for
 * that shape. A worker would then compile the whole load again after each collection. So a worker, which ends soon
 * after its last task anyway, keeps the last instance of each hot class.
 */
export function keepShape(instance: object): void {
  if (!isMainThread) lastInstances.set(instance.constructor, instance);
}
