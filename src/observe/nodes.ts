import { isRemoval } from '../core/claims/claim.js';
import type { Past } from '../core/history.js';
import { addressesOf } from '../core/matching.js';
import type { NodeFacts } from '../core/model.js';
import type { NodeSource, QuorumContent } from '../core/ports.js';
import { controlPlaneView } from '../core/view-builder.js';
import { type ControlPlaneView, nodeNamed } from '../core/view.js';
import type { ObserveOptions } from './observer.js';

/** One observation's way to the Nodes: from the watch, or live, together with those that `also` names. */
export class NodeReader {
  constructor(
    private readonly source: NodeSource,
    private readonly live?: { also: string[] },
    private readonly addresses: 'fresh' | 'old' = 'old',
  ) {}

  /** Reads live the Node in question, and every one that a removal names. */
  static live(source: NodeSource, stored: QuorumContent | undefined, options: ObserveOptions): NodeReader {
    const removals = (stored?.claims ?? []).filter(isRemoval);
    const leaving = removals.flatMap(({ object }) => (object.kind === 'Node' ? object.name : []));
    const also = [options.nodeName ?? [], leaving].flat();
    return new NodeReader(source, { also }, options.oldAddresses ? 'old' : 'fresh');
  }

  relevantTo(members: { name: string }[]): Promise<NodeFacts[]> {
    return this.source.relevantTo(members.map(({ name }) => name).sort(), this.live);
  }

  /** Where a member that may be running has no Ready Node, its machine may be a Node that we do not follow. */
  async view(facts: Parameters<typeof controlPlaneView>[0], past?: Past): Promise<ControlPlaneView> {
    const view = controlPlaneView(facts, past);
    const addresses = view.members
      .filter(
        ({ health, heardByLeader, match }) =>
          (health !== 'silent' || heardByLeader === undefined) && !match.hosts.some(({ ready }) => ready),
      )
      .flatMap((member) => addressesOf(member, member.match.hosts));
    if (addresses.length === 0) return view;
    const found = await this.source.withAddresses(addresses, this.addresses);
    const hosts = [...facts.hosts, ...found.filter(({ name }) => !nodeNamed(view, name))];
    return controlPlaneView({ ...facts, hosts, usesOldAddresses: this.addresses === 'old' }, past);
  }
}
