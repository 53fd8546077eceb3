/** A tenant's etcd is not trusted. These bound what one etcd, and all of them together, can cost the guard. */

/** etcd's own advice is seven at most. */
export const MAX_MEMBERS = 15;
/** Of one member, of each kind. */
export const MAX_URLS = 8;
/** Of a member's name, of a URL, and of anything else that etcd says in words. */
export const MAX_TEXT = 300;
export const MAX_REPLY_BYTES = 64 * 1024;
/** A member's metrics are about 150 KB. */
export const MAX_PAGE_BYTES = 2 * 1024 * 1024;

/** Of the StatefulSets that are found, and not listed. */
export const MAX_FOUND_SETS = 1000;
export const MAX_FOUND_SETS_IN_NAMESPACE = 100;
