import type { IncomingMessage } from 'node:http';
import { MAX_BODY_BYTES, MAX_BUFFERED_BYTES } from './limits.js';
import { BadReview } from './review.js';

interface Arrival {
  bytes: number;
  refuse(error: BadReview): void;
}

function tooLarge(): BadReview {
  return new BadReview(413, 'ReviewTooLarge', `the body is over the limit of ${MAX_BODY_BYTES / 1024 / 1024} MiB`);
}

/** Reads request bodies, under one memory budget for all of them. */
export class BodyReader {
  private readonly arriving = new Set<Arrival>();
  private bytes = 0;

  constructor(private readonly budget = MAX_BUFFERED_BYTES) {}

  read(request: IncomingMessage): Promise<Buffer> {
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return Promise.reject(tooLarge());
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      const leave = (): boolean => {
        const left = this.arriving.delete(arrival);
        if (left) this.bytes -= arrival.bytes;
        return left;
      };
      const arrival: Arrival = {
        bytes: 0,
        refuse: (error) => {
          chunks.length = 0;
          if (leave()) reject(error);
        },
      };
      this.arriving.add(arrival);
      request.on('data', (chunk: Buffer) => {
        // The rest of a refused body is read and dropped, or the sender might never see the answer.
        if (!this.arriving.has(arrival)) return;
        chunks.push(chunk);
        arrival.bytes += chunk.length;
        this.bytes += chunk.length;
        if (arrival.bytes > MAX_BODY_BYTES) arrival.refuse(tooLarge());
        else if (this.bytes > this.budget) this.shedLargest();
      });
      request.on('end', () => leave() && resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks)));
      request.on('error', () => arrival.refuse(new BadReview(400, 'MalformedReview', 'the body was cut off')));
    });
  }

  private shedLargest(): void {
    const largest = [...this.arriving].reduce((a, b) => (b.bytes > a.bytes ? b : a));
    largest.refuse(
      new BadReview(
        429,
        'TooManyReviews',
        `more than ${this.budget / 1024 / 1024} MiB of reviews are arriving at once`,
      ),
    );
  }
}
