import { createHash } from 'node:crypto';
import { type Guard, type Lab, nodePath, until, WEBHOOK_CONFIGURATION } from '../lab/index.js';

const digest = (text: string) => createHash('sha256').update(text).digest('hex');

/** What a kubelet reports. With it a Node is about 7.5 KB, and an update's review about 15. */
export function kubeletStatus(name: string): object {
  const time = '2030-01-01T00:00:00Z';
  const resources = {
    cpu: '8',
    memory: '32780124Ki',
    pods: '110',
    'ephemeral-storage': '203056560Ki',
    'hugepages-2Mi': '0',
  };
  const condition = (type: string, status: string) => ({
    type,
    status,
    reason: `Kubelet${type}`,
    message: `the kubelet reports ${type}=${status}`,
    lastHeartbeatTime: time,
    lastTransitionTime: time,
  });
  return {
    capacity: resources,
    allocatable: resources,
    conditions: [
      ...['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) => condition(type, 'False')),
      condition('Ready', 'True'),
    ],
    nodeInfo: {
      machineID: digest(name).slice(32),
      kernelVersion: '6.1.0',
      osImage: 'Linux',
      containerRuntimeVersion: 'containerd://1.7.0',
      kubeletVersion: 'v1.34.3',
      operatingSystem: 'linux',
      architecture: 'amd64',
    },
    images: Array.from({ length: 22 }, (_, index) => ({
      names: [
        `images.example/team/app-${index}@sha256:${digest(String(index))}`,
        `images.example/team/app-${index}:v1.2.3`,
      ],
      sizeBytes: 50_000_000 + index,
    })),
  };
}

export async function fillIn(lab: Lab, name: string): Promise<void> {
  await lab.api.patch(`${nodePath(name)}/status`, { status: kubeletStatus(name) });
}

export const UNGUARDED = { 'bench.example/unguarded': 'true' };

/** Nodes with the label UNGUARDED then meet no webhook, so that both arms can take turns on one API server. */
export async function exemptUnguarded({ lab }: Guard): Promise<void> {
  const objectSelector = { matchExpressions: [{ key: Object.keys(UNGUARDED)[0], operator: 'DoesNotExist' }] };
  const { webhooks } = await lab.api.get(WEBHOOK_CONFIGURATION);
  await lab.api.patch(
    WEBHOOK_CONFIGURATION,
    webhooks.map((_, index) => ({ op: 'replace', path: `/webhooks/${index}/objectSelector`, value: objectSelector })),
  );
}

export async function untilHeld(lab: Lab, name: string): Promise<void> {
  await until(async () => (await lab.nodes.find(name)).metadata.finalizers?.length, `${name} to get the finalizer`);
}
