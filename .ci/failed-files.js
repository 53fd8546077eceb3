// Usage: node .ci/failed-files.js RESULTS.json. Prints "PASSED FAILED FILE..." for the files that failed in a jest run.
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import process from 'node:process';

const { testResults, numFailedTests, numRuntimeErrorTestSuites } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const files = testResults.filter(({ status }) => status === 'failed');
const passed = files.flatMap(({ assertionResults }) => assertionResults).filter(({ status }) => status === 'passed');
const names = files.map(({ name }) => relative('.', name));
process.stdout.write(`${passed.length} ${numFailedTests + numRuntimeErrorTestSuites} ${names.join(' ')}\n`);
