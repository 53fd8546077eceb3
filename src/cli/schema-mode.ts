import * as z from 'zod';

/**
 * zod generates code for each schema. That pays in a server, but costs a command that reads a few objects more than it
 * saves. Call this before the schemas are defined.
 */
export function interpretSchemas(): void {
  z.config({ jitless: true });
}
