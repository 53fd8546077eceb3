/** The commit of the current release. What it offered, and what it stored, must keep working. */
export const RELEASED_COMMIT = '994733c';
