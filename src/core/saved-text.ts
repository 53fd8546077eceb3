/** Text as editors and shells save it: any line ends, with or without a mark. PowerShell redirects output as UTF-16. */
export function decodeText(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const encoding =
    first === 0xff && second === 0xfe ? 'utf-16le' : first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
  return (
    new TextDecoder(encoding)
      .decode(bytes)
      .replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : '\n'.repeat(ends.length)))
      // Text copied from a web page is often indented with no-break spaces, which YAML takes for part of the key.
      .replaceAll('\u00a0', ' ')
  );
}
