import { setMaxListeners } from 'node:events';
import { run } from './program.js';

// Node.js hides the deprecation warnings that come from node_modules. In a bundle it cannot tell which do.
process.noDeprecation ||= true;

const interrupted = new AbortController();
setMaxListeners(0, interrupted.signal);
// The first signal asks for an orderly stop. A second finds no handler, and ends the process.
for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => interrupted.abort());
// A terminal that closes may send this twice, and then takes no more output.
process.on('SIGHUP', () => interrupted.abort());
process.stderr.on('error', () => interrupted.abort());
// A reader that has seen enough, such as `head`, is no fault.
process.stdout.on('error', () => interrupted.abort());

const { env, stdout, stderr } = process;
const context = {
  env,
  get stdin() {
    return process.stdin;
  },
  stdout,
  stderr,
  signal: interrupted.signal,
};
// Not awaited: a single executable is CommonJS, which has no top-level await.
void run(process.argv.slice(2), context).then((code) => {
  process.exitCode = code;
  // An exec plugin or a name lookup that hangs must not keep a finished command alive.
  stderr.write('', () => stdout.write('', () => process.exit()));
});
