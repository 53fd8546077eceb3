import { join } from 'node:path';
import { ARCHITECTURE, buildPackage } from '../deploy/support/package.js';
import { type CommandResult, type Guard } from '../lab/index.js';
import { check, interleaved, ratioRow, type Row, timed } from './measure.js';

export async function checkStop({ lab }: Guard): Promise<Row[]> {
  const executable = await buildPackage(join(lab.site.dir, 'release'), ['--arch', ARCHITECTURE]);
  const arm = (run: () => Promise<CommandResult>, answer: string) => () =>
    timed(async () => check((await run()).stdout.includes(answer), answer));
  const [args, safe] = [['check', 'stop', 'cp2'], 'Safe to stop cp2'];
  const arms = {
    kubectl: arm(() => lab.kubectl(['get', 'nodes']), 'cp2'),
    executable: arm(() => lab.site.run(executable, [...args, '--kubeconfig', lab.kubeconfig]), safe),
    npm: arm(() => lab.cli(args), safe),
  };
  await interleaved(2, arms);
  const times = await interleaved(21, arms);
  const beside: [string, number] = ['kubectl get nodes', times.kubectl];
  return [
    ratioRow('`check stop` from a laptop, with the executable', 'ms', times.executable, beside, { atMost: 3.5 }),
    ratioRow('The same, installed with npm', 'ms', times.npm, beside, { atMost: 5 }),
  ];
}
