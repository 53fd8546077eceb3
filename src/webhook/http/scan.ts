import { MAX_DEPTH, MAX_VALUES } from './limits.js';
import { BadReview } from './review.js';

const SPACE = 0x20;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;

/** An object's `metadata.managedFields` and a Node's `status.images` are most of a review, and nothing reads them. */
const UNREAD_KEYS = ['"managedFields":', '"images":'].map((key) => Buffer.from(key));
/** Inside the review, its request, the object, and its metadata or status. */
const UNREAD_DEPTH = 5;

function followsUnreadKey(body: Buffer, at: number): boolean {
  return UNREAD_KEYS.some((key) => at >= key.length && key.compare(body, at - key.length, at) === 0);
}

/**
 * One pass over a body before it is parsed. It counts brackets and commas, so that nothing is built from a body that is
 * past a limit. It also overwrites the content of the unread lists with spaces, which saves the parser most of its work.
 * Whether the rest is JSON at all is the parser's business.
 */
export function scanBody(body: Buffer): void {
  const { length } = body;
  let depth = 0;
  let values = 0;
  let unreadFrom = 0;
  for (let at = 0; at < length; at++) {
    const byte = body[at];
    if (byte === QUOTE) {
      while (++at < length) {
        const inner = body[at];
        if (inner === QUOTE) break;
        if (inner === BACKSLASH) at++;
      }
    } else if (byte === COMMA) values++;
    else if (byte === CLOSE_LIST || byte === CLOSE_MAP) {
      if (depth-- !== UNREAD_DEPTH || unreadFrom === 0) continue;
      body.fill(SPACE, unreadFrom, at);
      unreadFrom = 0;
    } else if (byte === OPEN_LIST || byte === OPEN_MAP) {
      values++;
      if (++depth > MAX_DEPTH)
        throw new BadReview(400, 'ReviewTooDeep', `the body is nested deeper than the limit of ${MAX_DEPTH} levels`);
      if (depth === UNREAD_DEPTH && byte === OPEN_LIST && followsUnreadKey(body, at)) unreadFrom = at + 1;
    }
  }
  if (values > MAX_VALUES)
    throw new BadReview(413, 'ReviewTooLarge', `the body has more than the limit of ${MAX_VALUES} values`);
}
