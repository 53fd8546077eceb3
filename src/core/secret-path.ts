/** The API server calls the guard on `/validate/SECRET`. Lower-case hex, because a Service's path must be made of DNS names. */
export const SECRET_BYTES = 24;

const SECRET = `[0-9a-f]{${2 * SECRET_BYTES}}`;
const SECRET_AT_END = new RegExp(`/validate/(${SECRET})$`);
const SECRET_ANYWHERE = new RegExp(`/validate/${SECRET}`, 'g');

/** `address` is a path or a whole URL. */
export function secretIn(address: string): string | undefined {
  return SECRET_AT_END.exec(address)?.[1];
}

/** What stands before `/validate` is kept, since a proxy in front of the guard may need it. */
export function withSecret(address: string, secret: string): string {
  return `${address.replace(/(\/validate(\/[0-9a-f]*)?|\/)$/, '')}/validate/${secret}`;
}

/** For all that we print or log. The API server quotes the whole URL when a call fails. */
export function withoutSecrets(text: string): string {
  return text.replace(SECRET_ANYWHERE, '/validate');
}
