// The bundle's entry point. Loading it runs nothing.

export const start = (): Promise<unknown> => import('../../../src/cli/main.js');

/** The fault campaign wraps these modules' classes before it starts the program. */
export const tapped = {
  remover: (): Promise<unknown> => import('../../../src/companion/remover.js'),
  membership: (): Promise<unknown> => import('../../../src/etcd/membership.js'),
  quorums: (): Promise<unknown> => import('../../../src/kube/quorums.js'),
  removals: (): Promise<unknown> => import('../../../src/kube/removals.js'),
};
