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
/** The strict webhook's timeout. */
export const MAX_WAIT_SECONDS = 10;
