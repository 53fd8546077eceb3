/** On the wire an ID is a decimal string. etcd answers a rounded or hex ID just as it does a removed member's. */
export function hexId(decimal: string): string {
  return BigInt(decimal).toString(16);
}

export function wireId(hex: string): string {
  return BigInt(`0x${hex}`).toString();
}
