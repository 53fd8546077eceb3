import { KubeConfig } from '@kubernetes/client-node/dist/config.js';

export interface KubeconfigChoice {
  kubeconfig?: string;
  context?: string;
}

export function loadKubeconfig(choice: KubeconfigChoice): KubeConfig {
  const config = new KubeConfig();
  try {
    if (choice.kubeconfig === undefined) config.loadFromDefault();
    else config.loadFromFile(choice.kubeconfig);
  } catch (cause) {
    throw new Error(`cannot read the kubeconfig ${choice.kubeconfig ?? ''}`, { cause });
  }
  if (choice.context !== undefined) config.setCurrentContext(choice.context);
  if (!config.getCurrentCluster())
    throw new Error(`the kubeconfig has no context ${JSON.stringify(config.getCurrentContext())}`);
  return config;
}
