/**
 * For a command that waits or watches, and prints something only when it has changed. Text such as "its report is 12s
 * old" changes with every try, and is no news. The result is only ever compared with an earlier one.
 */
export function withoutAges(text: string): string {
  return text.replace(/\b\d+[smhd] old/g, '');
}
