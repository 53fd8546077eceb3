import { Ajv } from 'ajv';
import { readFileSync } from 'node:fs';

/** The published schema allows fields that it does not name. Today's output must have none. */
const closed = (_: string, value: any): unknown =>
  value?.type === 'object' && value.properties ? { ...value, additionalProperties: false } : value;

const schema = JSON.parse(readFileSync(new URL('../../../docs/output.schema.json', import.meta.url), 'utf8'), closed);
const validate = new Ajv({ allowUnionTypes: true }).compile(schema);

/** Gives the document back, if it fits docs/output.schema.json. */
export function fitting(document: unknown): any {
  if (validate(document)) return document;
  const faults = validate.errors!.map(({ instancePath, message, params }) => [instancePath, message, params]);
  throw new Error(`${JSON.stringify(document)} does not fit the schema: ${JSON.stringify(faults)}`);
}
