/** gRPC puts a compression flag and a 32-bit length before each message. */
export const FRAME_HEADER_BYTES = 5;

export function framed(message: Buffer): Buffer {
  const frame = Buffer.alloc(FRAME_HEADER_BYTES + message.length);
  frame.writeUInt32BE(message.length, 1);
  message.copy(frame, FRAME_HEADER_BYTES);
  return frame;
}

/** How long the frame that begins with these bytes is, as far as they tell. */
function frameLength(start: Buffer): number {
  return FRAME_HEADER_BYTES + (start.length < FRAME_HEADER_BYTES ? 0 : start.readUInt32BE(1));
}

const NOTHING = Buffer.alloc(0);

/** Cuts a stream into its messages, which begin and end anywhere in its chunks. Only one that spans chunks is copied. */
export class FrameReader {
  private begun: Buffer = NOTHING;

  messagesIn(chunk: Buffer): Buffer[] {
    const messages: Buffer[] = [];
    for (let rest = chunk; rest.length > 0;) {
      const { begun } = this;
      const part = rest.subarray(0, frameLength(begun.length > 0 ? begun : rest) - begun.length);
      rest = rest.subarray(part.length);
      const frame = begun.length > 0 ? Buffer.concat([begun, part]) : part;
      const isWhole = frame.length === frameLength(frame);
      if (isWhole) messages.push(frame.subarray(FRAME_HEADER_BYTES));
      this.begun = isWhole ? NOTHING : frame;
    }
    return messages;
  }
}
