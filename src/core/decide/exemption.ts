import { isNode, isTerminating, looksLikeEtcdHost, overrideOf } from '../nodes.js';
import { allow, type Question, type Verdict, warn } from '../verdict.js';

/** It needs only the request's own object, so it holds even when nothing else can be read. */
export type Exemption = (question: Question) => Verdict | undefined;

export const overridden: Exemption = (question) => {
  const { host, particulars } = question;
  if (particulars?.override !== undefined) return warn('Overridden', question);
  if (!host || overrideOf(host) === undefined) return undefined;
  return (isNode(host) && !looksLikeEtcdHost(host) ? allow : warn)('Overridden', question);
};

export const overriddenOrDeleted: Exemption = (question) =>
  overridden(question) ??
  (question.host && isTerminating(question.host) ? allow('AlreadyDeleting', question) : undefined);
