import { evaluate } from '@marcbachmann/cel-js';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { ROOT } from '../../deploy/support/tools.js';
import { runCommand, succeed } from '../../lab/index.js';

export const example = (name: string): string => join(ROOT, 'deploy/examples/gitops', name);
export const documentsOf = (text: string): any[] => parseAllDocuments(text).flatMap((each) => each.toJS() ?? []);
export const readExample = (name: string): any[] => documentsOf(readFileSync(example(name), 'utf8'));

function asLua(value: unknown): string {
  if (typeof value === 'string') return `"${[...Buffer.from(value)].map((byte) => `\\${byte}`).join('')}"`;
  if (value === null || typeof value !== 'object') return String(value ?? 'nil');
  const keyOf = (key: string) => (Array.isArray(value) ? Number(key) + 1 : asLua(key));
  return `{${Object.entries(value)
    .map(([key, each]) => `[${keyOf(key)}]=${asLua(each)}`)
    .join()}}`;
}

/** Runs the health check as Argo CD does: in Lua 5.1, with no string library, and only the clock of `os`. */
export async function argoHealth(object: object): Promise<string> {
  const [script] = Object.values(readExample('argocd-health.yaml')[0].data);
  const input = `
    local check = assert(loadstring(${asLua(script)}))
    local libraries = { os = { time = os.time, date = os.date } }
    getmetatable("").__index = nil
    setfenv(check, { obj = ${asLua(object)}, ipairs = ipairs, require = function(name) return libraries[name] end })
    local health = check()
    io.write(health.status, " ", health.message)`;
  return succeed(runCommand('lua5.1', ['-'], { input, env: { PATH: process.env.PATH, TZ: 'XXX-9' } }), 'lua5.1');
}

export function fluxHealth(object: object): string {
  const [{ current, failed }] = readExample('flux.yaml')[1].spec.healthCheckExprs;
  return failed && evaluate(failed, object) ? 'Failed' : evaluate(current, object) ? 'Current' : 'InProgress';
}
