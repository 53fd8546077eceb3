import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { runCommand, type CommandOptions, type CommandResult } from '../../lab/index.js';

const demo = (args: string[], options?: CommandOptions): Promise<CommandResult> =>
  runCommand(
    process.execPath,
    ['--import=tsx', fileURLToPath(new URL('../../demo/main.ts', import.meta.url)), ...args],
    options,
  );

test('the demo tells its story, and --keep leaves the lab up until Ctrl-C', async () => {
  let output = '';
  let kept: { kubeconfig: string; existed: boolean } | undefined;
  const result = await demo(['--keep'], {
    onSpawn: (child) =>
      child.stdout?.on('data', (text: string) => {
        const kubeconfig = /KUBECONFIG=(\S+)[^]*Logs are in/.exec((output += text))?.[1];
        if (kubeconfig === undefined || kept) return;
        kept = { kubeconfig, existed: existsSync(kubeconfig) };
        child.kill('SIGINT');
      }),
  });
  expect(result).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining('failed') });
  expect(result.stdout).toMatch(/NodeNotCordoned[^]*RoleLabelProtected[^]*QuorumAtRisk[^]*reason=MemberWillBeRemoved/);
  expect(kept?.existed).toBe(true);
  expect(existsSync(kept!.kubeconfig)).toBe(false);
});

test('an unknown story gets the list of stories', async () => {
  expect(await demo(['talos'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('k3s|rke2|cluster-api') });
});
