// Usage: node .ci/failures.js FOLDER. Prints how each failure begins, for every jest result in the folder.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import process from 'node:process';
import { stripVTControlCharacters } from 'node:util';

const folder = process.argv[2];
const beginning = (message) => stripVTControlCharacters(message).replace(/\s+/g, ' ').slice(0, 300);

for (const result of readdirSync(folder).filter((name) => name.endsWith('.json'))) {
  const { testResults } = JSON.parse(readFileSync(join(folder, result), 'utf8'));
  for (const { name, message } of testResults.filter(({ status }) => status === 'failed'))
    process.stdout.write(`\n== ${basename(result, '.json')}: ${relative('.', name)}\n${beginning(message)}\n`);
}
