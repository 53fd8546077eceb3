/**
 * The guard's webhook can speak to a command only through the API server: in the message of a denial, and in Warning
 * headers. Both are text of the form `Code: summary`. They are parsed here, and nowhere else.
 */

export interface GuardMessage {
  code: string;
  summary: string;
  /** The lines after the first. Only a denial has any. */
  details: string[];
}

export interface Warning {
  text: string;
  /** Absent from a warning that is not in the guard's form, such as the API server's own. */
  message?: GuardMessage;
}

/** An alarm of etcd's, as the guard describes it when it cannot publish a report. */
export interface ReportedAlarm {
  description: string;
  isNoSpace: boolean;
}

export function parseGuardMessage(text: string): GuardMessage | undefined {
  const [first = '', ...details] = text.split('\n');
  const [, code, summary = ''] = /^([A-Z][A-Za-z]+): (.*)$/s.exec(first) ?? [];
  return code === undefined ? undefined : { code, summary, details };
}

/** Each warning is `299 - "text"`, with backslashes for escapes. Several arrive as one header, joined by commas. */
export function warningsIn(headers: Record<string, string>): Warning[] {
  // The API server sends UTF-8, and Node.js reads a header as Latin-1.
  const header = Buffer.from(headers.warning ?? '', 'latin1').toString();
  return [...header.matchAll(/299 - "((?:[^"\\]|\\.)*)"/g)].map(([, quoted = '']) => {
    const text = quoted.replace(/\\(.)/g, '$1');
    return { text, message: parseGuardMessage(text) };
  });
}

/** What the guard said under that code. */
export function summariesOf(warnings: Warning[], code: string): string[] {
  return warnings.flatMap(({ message }) => (message?.code === code ? message.summary : []));
}

/** One warning holds all the reasons that concern one etcd, each after its code. */
export function saysCode(warnings: Warning[], code: string): boolean {
  return warnings.some(({ text, message }) => message && (message.code === code || text.includes(`. ${code}: `)));
}

export function reportedAlarms(warnings: Warning[]): ReportedAlarm[] {
  return summariesOf(warnings, 'EtcdAlarm').map((description) => ({
    description,
    isNoSpace: description.endsWith('the alarm NOSPACE'),
  }));
}
