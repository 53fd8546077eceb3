/** A review can hold two objects of 3 MiB. */
export const MAX_BODY_BYTES = 7 * 1024 * 1024;
/** All bodies that are still arriving, together. Past it, the largest is refused, so an ordinary review always gets in. */
export const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;
/** A Node with its managed fields is about 15 levels deep. */
export const MAX_DEPTH = 100;
/** An empty object is 3 bytes of JSON and some 60 of heap, so size alone does not bound memory. */
export const MAX_VALUES = 250_000;
/** For each kind of request, so that no kind can crowd out another. */
export const MAX_WAITING_REVIEWS = 32;
export const MAX_CONNECTIONS = 2048;
/** Callers that have not proved to be the API server have these limits, all together, and use up none of the others. */
export const MAX_UNPROVEN_CONNECTIONS = 512;
export const MAX_UNPROVEN_REVIEWS = 1024;
export const MAX_UNPROVEN_BYTES = 8 * 1024 * 1024;
/** The part of the process's time that may go into parsing and answering their reviews. */
export const UNPROVEN_SHARE = 0.1;
/** The strict webhook's timeout. */
export const MAX_WAIT_SECONDS = 10;
