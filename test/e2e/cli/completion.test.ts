import { join } from 'node:path';
import { type Lab, startLab, until } from '../../lab/index.js';

/** How each shell starts with no settings of the user's, and the line of `completion --help` for it. */
const SHELLS = {
  bash: ['bash --norc -i', 'source <(etcd-guard completion bash)'],
  zsh: ['zsh -f -i', 'autoload compinit; compinit -u -D; source <(etcd-guard completion zsh)'],
  fish: ['fish --no-config -i', 'set fish_autosuggestion_enabled 0; etcd-guard completion fish | source'],
};

let lab: Lab;

beforeAll(async () => {
  lab = await startLab({ machines: ['cp1'], workers: ['worker-a.example'] });
  lab.site.write('my-settings.yaml', '');
});
afterAll(() => lab?.stop());

/** Types each line and a Tab on a terminal, and gives the words that the shell then held. */
async function afterTab([start, load]: string[], lines: string[]): Promise<string[]> {
  // Ctrl-A goes to the start of the line, to print it rather than run it.
  const keys = lines.map((line) => `etcd-guard ${line}\t\x01echo 'HELD'=\r`);
  let [output, type]: [string, ((text: string) => unknown)?] = [''];
  const ended = lab.shell('exec script --quiet --command "$START" /dev/null', {
    cwd: lab.site.dir,
    kubeconfig: join(lab.site.dir, 'no-kubeconfig'),
    env: { START: `stty cols 500 rows 24; exec ${start}`, SHELL: '/bin/sh', TERM: 'vt100' },
    keepInputOpen: true,
    onSpawn: (child) => {
      child.stdout!.on('data', (text: string) => (output += text));
      type = (text) => child.stdin!.write(text);
    },
  });
  const held = () => [...output.matchAll(/HELD=(?:etcd-guard )?(.*?)\r/g)].map(([, line]) => line!);
  await until(() => output, 'a prompt');
  for (const [index, text] of [`${load}; echo 'HELD'=\r`, ...keys].entries()) {
    type!(text);
    await until(
      () => (expect(output).toMatch(new RegExp(`(HELD=.*\\r[^]*){${index + 1}}`)), true),
      `an answer to ${text}`,
    );
  }
  type!('exit\r');
  await ended;
  return held().slice(1);
}

test.each(Object.entries(SHELLS))('%s completes commands, flags, choices, files and Node names', async (_, shell) => {
  const aimed = `--kubeconfig ${lab.kubeconfig}`;
  const completions = {
    reti: 'retire',
    'status --all': 'status --all-contexts',
    'status -o js': 'status -o json',
    'status --output=ya': 'status --output=yaml',
    'status --config my-se': 'status --config my-settings.yaml',
    'check st': 'check stop',
    [`check stop ${aimed} wor`]: `check stop ${aimed} worker-a.example`,
    [`lock ${aimed} --context l`]: `lock ${aimed} --context lab`,
    // With no kubeconfig there are no Nodes to offer, and no error either.
    'retire wor': 'retire wor',
  };
  expect(await afterTab(shell, Object.keys(completions))).toEqual(Object.values(completions));
});

test('a cluster that does not answer gives no names, and does not hang the shell', async () => {
  lab.apiServer.daemon!.freeze();
  const result = await lab.shell('etcd-guard __complete retire ""').finally(() => lab.apiServer.daemon!.thaw());
  expect(result).toEqual({ exitCode: 0, stdout: '', stderr: '' });
});
