import { createContext, Script } from 'node:vm';
import type { ASTNode, ParseResult } from '@marcbachmann/cel-js';
import type { PolicyOperation, RuleInput, Rules } from '../core/decide/policy.js';
import { describeError } from '../core/runtime.js';
import type { Objection } from '../core/verdict.js';
import { CelDialect, childrenOf, compilePattern } from './cel-dialect.js';
import { ruleEnvironment, variablesFor } from './rule-inputs.js';

export const MAX_RULES = 64;
const MAX_CHARACTERS = 4096;
const MAX_AST_NODES = 500;
const MAX_LOOP_DEPTH = 3;
/** For all rules of one request. The library has no cost budget, and loops over a long list can be nested. */
const EVALUATION_MS = 250;

const LOOPS = ['all', 'exists', 'exists_one', 'filter', 'map'];

export interface RuleSettings {
  name: string;
  operations: PolicyOperation[];
  expression: string;
  message?: string;
  action: Objection['action'];
}

export type CompiledRule = RuleSettings & { evaluate: ParseResult };

interface Fault {
  summary?: string;
  range?: { start: number };
}

let dialect: CelDialect | undefined;

function describeFault(expression: string, error: unknown): string {
  const { summary = describeError(error), range } = error as Fault;
  const lines = expression.slice(0, range?.start).split('\n');
  return range ? `${summary}, at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}` : summary;
}

/** A literal that the library would reject only when a request is being judged. */
function badLiteral(method: string, argument: ASTNode | undefined): string | undefined {
  if (argument?.op !== 'value' || typeof argument.args !== 'string') return undefined;
  try {
    if (method === 'matches') compilePattern(argument.args);
    if (/^get[A-Z]/.test(method)) new Intl.DateTimeFormat('en', { timeZone: argument.args });
    return undefined;
  } catch (error) {
    return describeError(error);
  }
}

function faultIn(node: ASTNode, depth = 0): Fault | undefined {
  if (node.op !== 'rcall')
    return childrenOf(node)
      .map((child) => faultIn(child, depth))
      .find(Boolean);
  const [method, receiver, args] = node.args;
  const inner = depth + Number(LOOPS.includes(method));
  const summary =
    inner > MAX_LOOP_DEPTH ? `Loops are nested more than ${MAX_LOOP_DEPTH} deep` : badLiteral(method, args[0]);
  if (summary !== undefined) return { summary, range: args[0]?.range };
  return faultIn(receiver, depth) ?? args.map((argument) => faultIn(argument, inner)).find(Boolean);
}

/** The rule, or what is wrong with it and where. */
export function compileRule(rule: RuleSettings): CompiledRule | string {
  const { name, expression } = rule;
  const wrong = (fault: unknown): string => `the rule ${name}: ${describeFault(expression, fault)}`;
  if (expression.length > MAX_CHARACTERS) return wrong({ summary: `It is longer than ${MAX_CHARACTERS} characters` });
  dialect ??= new CelDialect(ruleEnvironment(MAX_AST_NODES));
  const { error, type = '' } = dialect.check(expression);
  if (error) return wrong(error);
  if (type !== 'bool' && type !== 'dyn') return wrong({ summary: `It gives ${type}, and must give true or false` });
  const fault = faultIn(dialect.syntaxOf(expression));
  return fault ? wrong(fault) : { ...rule, evaluate: dialect.compile(expression) };
}

function objectionOf(
  { name: rule, action, expression, message, evaluate }: CompiledRule,
  variables: object,
): Objection | undefined {
  try {
    const result: unknown = evaluate(variables);
    if (typeof result !== 'boolean') throw new Error('It gave neither true nor false');
    return result ? undefined : { rule, action, message: message ?? `${expression.trim()} is false` };
  } catch (error) {
    return { rule, action, message: `it cannot be evaluated: ${describeFault(expression, error)}` };
  }
}

export class RuleSet implements Rules {
  /** No sandbox: a script's timeout is the one way to interrupt code that does not yield. */
  #timed?: { context: { run?: () => void }; script: Script };

  readonly #compiled: CompiledRule[];

  constructor(compiled: CompiledRule[]) {
    this.#compiled = compiled;
  }

  covers(operation: PolicyOperation): boolean {
    return this.#compiled.some(({ operations }) => operations.includes(operation));
  }

  denies(operation: PolicyOperation): boolean {
    return this.#compiled.some(({ operations, action }) => action === 'deny' && operations.includes(operation));
  }

  objectionsTo(input: RuleInput): Objection[] {
    const variables = variablesFor(input);
    const objections: Objection[] = [];
    const left = this.#compiled.filter(({ operations }) => operations.includes(input.operation));
    const { context, script } = (this.#timed ??= { context: createContext({}), script: new Script('run()') });
    context.run = () => {
      while (left[0]) {
        const objection = objectionOf(left[0], variables);
        if (objection) objections.push(objection);
        left.shift();
      }
    };
    try {
      script.runInContext(context, { timeout: EVALUATION_MS });
    } catch {
      // The rules after the slow one have not been asked, so the request is refused if any of them could refuse it.
      const action = left.some((rule) => rule.action === 'deny') ? 'deny' : 'warn';
      if (left[0])
        objections.push({ rule: left[0].name, action, message: `it was not evaluated within ${EVALUATION_MS} ms` });
    } finally {
      dialect?.forgetPatterns();
    }
    return objections;
  }
}
