/** gRPC puts a compression flag and a 32-bit length before each message. */
export const FRAME_HEADER_BYTES = 5;

export function framed(message: Buffer): Buffer {
  const frame = Buffer.alloc(FRAME_HEADER_BYTES + message.length);
  frame.writeUInt32BE(message.length, 1);
  message.copy(frame, FRAME_HEADER_BYTES);
  return frame;
}

/** Cuts a stream into its messages, which begin and end anywhere in its chunks. */
export class FrameReader {
  private rest: Buffer = Buffer.alloc(0);

  messagesIn(chunk: Buffer): Buffer[] {
    const messages: Buffer[] = [];
    let data = this.rest.length === 0 ? chunk : Buffer.concat([this.rest, chunk]);
    while (data.length >= FRAME_HEADER_BYTES) {
      const end = FRAME_HEADER_BYTES + data.readUInt32BE(1);
      if (data.length < end) break;
      messages.push(data.subarray(FRAME_HEADER_BYTES, end));
      data = data.subarray(end);
    }
    this.rest = data;
    return messages;
  }
}
