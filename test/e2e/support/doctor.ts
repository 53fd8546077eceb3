/** The codes of the checks in `doctor`'s JSON that have this result. */
export const codesIn = ({ checks }, result: string): string[] =>
  checks.filter((check) => check.result === result).map(({ code }) => code);
