import type { History } from './history.js';

/** Whoever follows the advice to its end has a healthy etcd, and the guard refuses no command that it printed. */
export function adviceMakesProgress(history: History): string[] {
  return history
    .all('mended')
    .flatMap(({ steps, left, refused }) => [
      ...(left === undefined ? [] : [`after ${steps} steps: ${left}`]),
      ...[...new Set(refused)].map((command) => `the printed command was refused: ${command}`),
    ]);
}
