import { ROOT } from '../../deploy/support/tools.js';
import { runCommand } from '../../lab/index.js';

test('npm run demo -- policy tells its story to the end', async () => {
  const { exitCode, stdout } = await runCommand(process.execPath, ['--import=tsx', 'test/demo/main.ts', 'policy'], {
    cwd: ROOT,
    timeoutMs: 280_000,
  });
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(/Who did what[^]*ivy +cordon +denied[^]*end of warranty/),
  ]);
});
