/**
 * Makes cel-js agree with the CEL of Kubernetes where it does not.
 *
 * Its `matches` uses JavaScript's regular expressions. There `\pL` or `\A` means something else than in RE2, so a rule
 * that is copied from a ValidatingAdmissionPolicy would silently never match. And its map literals drop the keys
 * `constructor`, `prototype` and `__proto__`. The library lets nobody replace a built-in, so both are changed in the
 * syntax tree, between parsing and the first evaluation.
 */
import type { ASTNode, Environment, ParseResult } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';

const RE2_MATCHES = 'matchesRe2';

/** What the library hands to a node that it evaluates. Its published types leave this out. */
interface Evaluator {
  run(node: ASTNode, scope: unknown): unknown;
}

interface EvaluatedNode {
  setMeta(key: 'evaluate', evaluate: (evaluator: Evaluator, node: ASTNode, scope: unknown) => unknown): void;
}

export function childrenOf({ args }: ASTNode): ASTNode[] {
  return [args].flat(3).filter((each): each is ASTNode => typeof each === 'object' && each !== null && 'op' in each);
}

/** Throws if RE2 does not accept the pattern. */
export function compilePattern(pattern: string): RE2JS {
  try {
    return RE2JS.compile(pattern);
  } catch (cause) {
    throw new Error('Invalid regular expression', { cause });
  }
}

function evaluateMapLiteral(entries: [ASTNode, ASTNode][], evaluator: Evaluator, scope: unknown): unknown {
  const pairs = entries.map(([key, value]) => [evaluator.run(key, scope), evaluator.run(value, scope)] as const);
  // A uint is an object, which a Map would compare by identity.
  return pairs.every(([key]) => typeof key === 'string') ? new Map(pairs) : Object.fromEntries(pairs);
}

function adapt(node: ASTNode): void {
  if (node.op === 'rcall' && node.args[0] === 'matches') node.args[0] = RE2_MATCHES;
  if (node.op === 'map')
    (node as unknown as EvaluatedNode).setMeta('evaluate', (evaluator, _, scope) =>
      evaluateMapLiteral(node.args, evaluator, scope),
    );
  childrenOf(node).forEach(adapt);
}

export class CelDialect {
  private readonly evaluating: Environment;
  private readonly patterns = new Map<string, RE2JS>();

  /** Expressions are checked against `declared`, so they cannot call what is added here by its own name. */
  constructor(private readonly declared: Environment) {
    this.evaluating = declared
      .clone()
      .registerFunction(`string.${RE2_MATCHES}(string): bool`, (text: string, pattern: string) =>
        this.matches(text, pattern),
      );
  }

  check(expression: string): ReturnType<Environment['check']> {
    return this.declared.check(expression);
  }

  /** The tree as it was written. */
  syntaxOf(expression: string): ASTNode {
    return this.declared.parse(expression).ast;
  }

  compile(expression: string): ParseResult {
    const evaluate = this.evaluating.parse(expression);
    adapt(evaluate.ast);
    return evaluate;
  }

  /**
   * Call it after each request. A pattern can come from a label, so their number has no bound, and one whose match was
   * interrupted by the time limit may be left half updated.
   */
  forgetPatterns(): void {
    this.patterns.clear();
  }

  private matches(text: string, pattern: string): boolean {
    const compiled = this.patterns.get(pattern) ?? compilePattern(pattern);
    this.patterns.set(pattern, compiled);
    return compiled.test(text);
  }
}
