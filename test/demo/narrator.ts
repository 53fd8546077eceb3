import { type CommandResult, type Lab, until } from '../lab/index.js';

export interface Story {
  title: string;
  /** Gives back the lab, still running. */
  tell(narrator: Narrator): Promise<Lab>;
}

/** Tells a story with real commands and their real output, and stops it when one does not do what the story says. */
export class Narrator {
  private lab?: Lab;

  constructor(
    private readonly write: (text: string) => void,
    private readonly colour: boolean,
  ) {}

  /** The lab that commands run in. */
  enter(lab: Lab): void {
    this.lab = lab;
  }

  async leave(): Promise<void> {
    await this.lab?.stop();
  }

  chapter(title: string): void {
    this.write(`\n${this.styled('1', `== ${title}`)}\n`);
  }

  say(text: string): void {
    this.write(`\n${this.styled('36', `# ${text}`)}\n`);
  }

  print(text: string): void {
    if (text.trim() !== '') this.write(`${text.trimEnd()}\n`);
  }

  run(commandLine: string): Promise<string> {
    return this.show(commandLine, this.lab!.shell(`exec 2>&1; ${commandLine}`));
  }

  /** Runs a command that has to fail with these words. */
  refused(commandLine: string, words: string): Promise<string> {
    return this.show(commandLine, this.lab!.shell(`exec 2>&1; ${commandLine}`), words);
  }

  /**
   * Starts a command that has to wait, and shows its output until it has printed these words. The function that comes
   * back waits for the command to succeed, and shows the last line that it printed.
   */
  async waiting(commandLine: string, words: string): Promise<() => Promise<void>> {
    this.write(`${this.styled('1', `$ ${commandLine} &`)}\n`);
    let output = '';
    const running = this.lab!.shell(`exec ${commandLine} 2>&1`, {
      onSpawn: (child) => child.stdout?.on('data', (text: string) => (output += text)),
    });
    await until(() => output.includes(words), `"${commandLine}" to print ${words}`);
    this.print(output);
    return async () => {
      const { exitCode, stdout } = await running;
      this.print(stdout.trimEnd().split('\n').at(-1) ?? '');
      if (exitCode !== 0) throw new Error(`"${commandLine}" should have succeeded in the end`);
    };
  }

  etcdctl(args: string[], refusal?: string, etcd = this.lab!.etcd): Promise<string> {
    return this.show(`etcdctl ${args.join(' ')}`, etcd.etcdctl(args), refusal);
  }

  finding({ code, message, fix }: { code: string; message: string; fix: { text: string; command?: string }[] }): void {
    this.print(`${this.styled('33', code)}: ${message.replaceAll('; ', ';\n    ')}`);
    for (const { text, command } of fix) this.print(`  ${text}${command ? `:  ${command}` : ''}`);
  }

  private async show(commandLine: string, running: Promise<CommandResult>, refusal?: string): Promise<string> {
    this.write(`${this.styled('1', `$ ${commandLine}`)}\n`);
    const { exitCode, stdout, stderr } = await running;
    // etcdctl repeats each error as a JSON log line.
    const output = stdout + stderr.replace(/^\{"level".*\n/gm, '');
    this.print(output);
    const asTold = refusal === undefined ? exitCode === 0 : exitCode !== 0 && output.includes(refusal);
    if (!asTold) throw new Error(`"${commandLine}" should have ${refusal ? `failed with ${refusal}` : 'succeeded'}`);
    return output;
  }

  private styled(code: string, text: string): string {
    return this.colour ? `\u001b[${code}m${text}\u001b[0m` : text;
  }
}
